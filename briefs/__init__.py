"""One kind of job: a brief, which posts what needs attention in its sources."""
