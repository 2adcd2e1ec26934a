"""Describing briefs: the file, its validation (shared with the web form), and saving."""
