"""The processes of `serve` and `worker`, and what hands them their work."""
