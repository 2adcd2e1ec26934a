"""The top floor: behaviour, and everything that people touch."""
