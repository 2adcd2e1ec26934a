"""GitHub: pull requests as a source, and comments on an issue as a destination."""
