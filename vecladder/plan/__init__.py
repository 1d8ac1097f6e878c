"""Which trials and samples to take. Nothing here runs the user's code."""
