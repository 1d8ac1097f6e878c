"""What the compiled rungs share: compile options, vectors, exp and log, matrices, scratch."""
