"""Which conversations need attention. It knows no service and no database: messages go in, and verdicts come out."""
