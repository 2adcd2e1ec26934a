"""Requests that end: one deadline, and the HTTP and SMTP clients that keep it."""
