"""One kind of job: a brief of Slack channels and GitHub pull requests."""
