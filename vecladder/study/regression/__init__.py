"""Least squares on one feature, in six experiments."""
