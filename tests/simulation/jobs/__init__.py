"""A job that runs itself, in process and over HTTP: its stage, its judge, its seeded world and planted mistakes."""
