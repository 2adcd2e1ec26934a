"""Read-only answers, shared by the commands and the site."""
