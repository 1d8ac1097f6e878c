"""Least squares. X is m×n (with its column of ones, if any), y is m, theta is n."""
