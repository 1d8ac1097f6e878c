"""Compare loop and vectorized code."""
