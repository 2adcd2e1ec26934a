"""What sending means for a brief: freezing an edition, permission for each post, and posts that a restore forgot."""
