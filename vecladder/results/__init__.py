"""What a run found, and the files that keep it."""
