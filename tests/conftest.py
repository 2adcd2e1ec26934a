from datetime import UTC, datetime

import pytest
import time_machine
from django.db.models.signals import post_migrate
from hypothesis import settings as hypothesis_settings

from daybook.database import migrating
from daybook.sandbox import GitHub, Model, Slack
from tests.driver import MONDAY, Daybook

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Each process has a database of its own already, and programs that a test starts must find it by its name."""


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    # Daybook uses none of Django's permissions, and making them again after every test would take a fifth of the time.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    with django_db_blocker.unblock():
        migrating.mark_current("default")


@pytest.fixture
def clock(monkeypatch):
    """A ticking clock, five seconds after Monday's 09:00 slot. Move it with `clock.shift(timedelta)`."""
    monkeypatch.setattr("ledger.clock.database_now", lambda: datetime.now(UTC))  # PostgreSQL's cannot be moved
    with time_machine.travel(MONDAY) as traveller:
        datetime.now(UTC)  # it starts to tick at its first reading
        yield traveller


@pytest.fixture
def slack(settings):
    with Slack() as server:
        settings.SLACK_API_URL, settings.SLACK_BOT_TOKEN = server.url, server.token
        yield server


@pytest.fixture
def github(settings):
    with GitHub() as server:
        settings.GITHUB_API_URL, settings.GITHUB_TOKEN = server.url, server.token
        yield server


@pytest.fixture
def model(settings):
    with Model() as server:
        settings.DAYBOOK_MODEL, settings.DAYBOOK_MODEL_URL = "openai:any", server.url()
        settings.DAYBOOK_MODEL_KEY = server.token
        yield server


@pytest.fixture
def support(slack):
    """A channel to read."""
    return slack.add_channel("support")


@pytest.fixture
def daybook(transactional_db, clock, slack, tmp_path):
    return Daybook(slack, clock, tmp_path)
