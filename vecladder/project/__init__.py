"""The user's project: its `[tool.vecladder]` table, and its code at any commit."""
