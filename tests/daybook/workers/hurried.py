"""The `daybook` command, with leases and deadlines of seconds, so that a test need not wait minutes for them."""

import os
from datetime import timedelta

import django

from daybook.cli import main

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "daybook.settings.site"
    django.setup()
    from daybook.workers import agenda
    from ledger import windows
    from reconciliation import attempts

    agenda.CLAIM = windows.LEASE = attempts.DEADLINE = timedelta(seconds=3)
    main()
