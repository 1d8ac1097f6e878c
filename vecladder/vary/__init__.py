"""Inputs that `setup` never makes, and the smallest of them on which a rewrite differs."""
