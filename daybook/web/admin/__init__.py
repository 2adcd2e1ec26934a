"""Django's admin: people and teams, moving a bookmark, and the ledger to read."""
