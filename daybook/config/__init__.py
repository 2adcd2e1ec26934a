"""The file that `apply` takes and `export` prints, which holds briefs and plain jobs."""
