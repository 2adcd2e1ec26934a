"""A run: reconcile, read, decide, compose, send, settle."""
