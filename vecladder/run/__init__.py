"""Planning the work on a ladder, and the processes that do it."""
