"""Pure functions from lines to an edition."""
