"""The review queue, and where a review is decided."""
