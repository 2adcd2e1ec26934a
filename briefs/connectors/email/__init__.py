"""Email, as a destination. It cannot be read back."""
