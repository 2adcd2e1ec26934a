"""The HTTP API at /api/v1/. It carries the calls of `daybook.jobs.calls`, and decides nothing about them."""
