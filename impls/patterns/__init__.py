"""Loops that turn up everywhere, and what vectorizing each one gains and costs."""
