"""Whether a rung gives the reference's result, and if not, why."""
