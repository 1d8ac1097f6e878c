"""Where a rung spends its time, and why. None of it runs while anything is timed."""
