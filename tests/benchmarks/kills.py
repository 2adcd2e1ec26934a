"""Kill the same mailer at random moments on Daybook and on DBOS, and count what its mail server received.

    python -m tests.benchmarks.kills [--kills 200] [--only daybook]

It fails if Daybook mailed anything twice, or left anything unmailed with no review. Both use a new SQLite database.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from types import SimpleNamespace

from tests import mail_server
from tests.benchmarks import effects, peers
from tests.benchmarks.peers import killed_mailer


def mailed(engine, python, folder, options):
    """How often the server received each invoice that was due."""
    with mail_server.serving(SimpleNamespace()) as server:
        arguments = [engine, folder, server.port, options.kills, options.seed]
        command = [python, "-I", killed_mailer.__file__, *map(str, arguments)]
        nights = int(subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=folder).stdout.split()[-1])
    received = Counter(mail["Subject"] for mail in server.mails)
    due = [killed_mailer.key_of(night, order + 1) for night in range(nights) for order in range(killed_mailer.ORDERS)]
    return {key: received[key] for key in due}


def on_daybook(folder, options):
    os.environ.update(DAYBOOK_HOME=folder, DATABASE_URL="", DAYBOOK_API_URL="", DAYBOOK_API_TOKEN="")
    effects.set_up(["invoices"])
    from reconciliation import overdue
    from reconciliation.models import Review

    copies = mailed("daybook", sys.executable, folder, options)
    time.sleep(killed_mailer.DOUBT_AFTER)
    overdue.expire()
    return copies, set(Review.objects.open().exclude(effect=None).values_list("effect__key", flat=True))


def on_dbos(folder, options):
    """It asks nobody: the mailer waits for each workflow's result, and would fail if one did not succeed."""
    return mailed("dbos", peers.dbos_python(), folder, options), set()


def main():
    engines = {"daybook": on_daybook, "dbos": on_dbos}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200, help="on each")
    parser.add_argument("--seed", type=int, default=0, help="of the delays before the kills")
    parser.add_argument("--only", choices=engines)
    options, has_failed = parser.parse_args(), False
    for name in [options.only] if options.only else engines:
        with tempfile.TemporaryDirectory() as folder:
            copies, reviewed = engines[name](folder, options)
        twice = sum(count > 1 for count in copies.values())
        untold = sum(not count and key not in reviewed for key, count in copies.items())
        print(
            f"{name}: {options.kills} kills, {len(copies):,} invoices, {twice} mailed twice, "
            f"{untold} never mailed with nobody told, {len(reviewed)} went to a person "
            f"({sum(copies[key] > 0 for key in reviewed)} of those had been mailed)",
            flush=True,
        )
        has_failed |= name == "daybook" and bool(twice or untold)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
