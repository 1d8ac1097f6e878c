"""A Bernoulli mixture, fitted to binary images or 0/1 rows."""
