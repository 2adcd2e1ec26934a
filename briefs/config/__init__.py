"""Describing briefs: their validation, which the file and the web form share, and saving."""
