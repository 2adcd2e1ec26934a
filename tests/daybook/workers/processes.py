"""Real `daybook` processes, for the tests that kill them and for the benchmark."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def environment(home, **variables):
    """Nothing of this machine's own installation. Without a sandbox, the services are where nothing listens."""
    own = ("DAYBOOK_", "SLACK_", "GITHUB_", "EMAIL_", "DATABASE_", "DJANGO_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    nowhere = dict.fromkeys(["SLACK_API_URL", "GITHUB_API_URL"], "http://127.0.0.1:9/")
    return inherited | nowhere | {"DAYBOOK_HOME": str(home)} | variables


def command(env, *args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, "manage.py", *map(str, args)], cwd=ROOT, env=env, text=True, **options)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def stat(pid):
    """The fields after the name in /proc/PID/stat, or none once the process has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return [] if fields[:1] == ["Z"] else fields
    return []


class Server:
    def __init__(self, env, log, role="serve", program=("-m", "tests.daybook.workers.hurried"), errors=None):
        self.log, self.port = log, free_port()
        bind = ["--bind", f"127.0.0.1:{self.port}"] if role == "serve" else []
        with log.open("w") as output:
            argv = [sys.executable, *program, role, *bind]
            self.process = subprocess.Popen(
                argv, cwd=ROOT, env=env, stdout=output, stderr=errors or output, start_new_session=True
            )

    def get(self, path, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=10)
        try:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except OSError, HTTPException:
            return None, ""
        finally:
            connection.close()

    def is_healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.get("/healthz")[0] == 200

    def started(self, child):
        """The ids that this child has had, oldest first."""
        return [int(pid) for pid in re.findall(rf"The {child} is process (\d+)", self.log.read_text())]

    def family(self, parent=None):
        """Every live process of its session, or those of one parent."""
        found = {int(path.name): stat(path.name) for path in Path("/proc").glob("[0-9]*")}
        own = {pid: fields for pid, fields in found.items() if fields and int(fields[3]) == self.process.pid}
        return sorted(pid for pid, fields in own.items() if parent in (None, int(fields[1])))

    def kill(self):
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, 9)
        self.process.wait()
