"""The two tutorials as a user would rerun them: least squares, and a Bernoulli mixture."""
