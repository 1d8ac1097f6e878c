"""Time and memory, and what follows from them."""
