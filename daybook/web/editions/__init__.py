"""What was made for each slot, and the evidence for it."""
