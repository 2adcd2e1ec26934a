"""A private PostgreSQL, for tests that stop it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.daybook.workers.processes import free_port

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)  # where Debian has them


class Postgres:
    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="daybook-postgres-")), free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._control("init", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-sync")

    def start(self):
        self._control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync=off")

    def crash(self):
        self._control("stop", "--mode=immediate")

    def remove(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def _control(self, *args):
        argv = [PROGRAMS, "-D", self.folder / "data", *args]
        subprocess.run(argv, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)
