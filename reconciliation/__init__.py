"""The middle layer, which decides: whether to send, what a read-back proves, and what people may settle."""
