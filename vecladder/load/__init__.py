"""From a name, file or list of functions to a `Ladder`."""
