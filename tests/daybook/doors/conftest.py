import os
import sys

import pytest

from daybook.config import jobs
from daybook.jobs import remote, tokens
from daybook.management.base import SHELL
from ledger.models import Effect
from tests.api_server import ApiServer
from tests.daybook.workers import processes


def add_job(slug):
    return jobs.save(jobs.parse({"slug": slug}), SHELL)


def states():
    return dict(Effect.objects.values_list("key", "state"))


@pytest.fixture
def job(transactional_db):
    return add_job("invoices")


@pytest.fixture
def token(job):
    return tokens.create(job, SHELL)


@pytest.fixture
def server(token, monkeypatch):
    """The library, in this process, goes through it."""
    with ApiServer() as running:
        monkeypatch.setenv("DAYBOOK_API_URL", running.url)
        monkeypatch.setenv("DAYBOOK_API_TOKEN", token)
        monkeypatch.setattr(remote, "PAUSES", (0, 0))
        yield running


@pytest.fixture
def env(server, token, tmp_path):
    """For a process that has `daybook` on its path, and reaches the server."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return processes.environment(tmp_path / "home", DAYBOOK_API_URL=server.url, DAYBOOK_API_TOKEN=token, PATH=path)
