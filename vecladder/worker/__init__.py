"""Running the user's code in steps, in this process or in a watched one of its own."""
