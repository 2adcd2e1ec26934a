"""People: signing in, passwords, roles."""
