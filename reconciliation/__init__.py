"""The middle floor: decisions. Sending, reading back, reviews, approvals and bookmark moves."""
