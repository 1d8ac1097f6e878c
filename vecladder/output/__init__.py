"""The folder that a command writes into. Only this package replaces or moves its files."""
