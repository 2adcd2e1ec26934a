#!/usr/bin/env python
"""The `daybook` command, from a checkout. Django's own commands work through both."""

from daybook.cli import main

if __name__ == "__main__":
    main()
