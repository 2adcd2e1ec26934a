"""Connectors from other packages: the example, installed with pip, and small ones that are written here."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from briefs.config import spec
from briefs.connectors import Connectors, installed
from briefs.models import Brief
from daybook.settings import logs
from daybook.web.briefs.form import BriefForm
from tests.driver import HOUR

EXAMPLE = Path(__file__).parents[3] / "examples" / "daybook-chat"
TRACKER = """
from briefs.connectors import Found, SourceConnector
from briefs.verdicts import Earned
from ledger.items import State

class Plugin(SourceConnector):
    sections = {"due": "Due today"}

    def find_sources(self, targets):
        return {target: [Found(target, "OPS", "https://tracker.example/OPS")] for target in targets}

    def read(self, windows, deadline):
        for window in windows:
            window.finish([State("1", window.read.until, "Renew the certificate", {})])

    def judge(self, candidates, bookmark, occasion):
        return [Earned("due", "it is due", "due", item.at, item.remote_id) for item in candidates]
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site-packages")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", folder, EXAMPLE], check=True)
    return folder


@pytest.fixture
def add_to_path(monkeypatch):
    def add(folder):
        monkeypatch.syspath_prepend(folder)
        installed.cache_clear()

    yield add
    installed.cache_clear()
    sys.modules.pop("a_plugin", None)


@pytest.fixture
def install(tmp_path, add_to_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # or an edit within the same second would go unseen

    def write(code, entry="tracker = a_plugin:Plugin"):
        (tmp_path / "a_plugin-1.dist-info").mkdir(exist_ok=True)
        (tmp_path / "a_plugin-1.dist-info/entry_points.txt").write_text(f"[daybook.connectors]\n{entry}\n")
        (tmp_path / "a_plugin.py").write_text(code)
        sys.modules.pop("a_plugin", None)
        add_to_path(tmp_path)

    return write


def test_the_installed_example_posts_briefs_and_passes_the_kit(example, tmp_path):
    for name in ("test_chat.py", "pyproject.toml"):  # without its module, so that only the installed one is found
        (tmp_path / name).write_text((EXAMPLE / name).read_text())
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=tmp_path, env=env | {"PYTHONPATH": str(example)}, capture_output=True, text=True)
    assert "5 passed" in done.stdout, done.stdout + done.stderr


def test_a_plug_in_brings_its_secret_its_check_and_its_set_up_text(daybook, example, add_to_path, monkeypatch, client):
    add_to_path(example)
    client.force_login(daybook.person("root", "admin").user)
    assert "Make an incoming webhook" in client.get("/setup/").text
    monkeypatch.setenv("CHAT_WEBHOOK_URL", "https://chat.example/hooks/very-secret")
    assert "ok    Chat webhook" in daybook("doctor").output
    assert logs.redact("POST /hooks/very-secret failed") == "POST [hidden] failed"
    monkeypatch.setenv("CHAT_WEBHOOK_URL", "very-secret")
    output = daybook("doctor").output
    assert ("CHAT_WEBHOOK_URL must be an address" in output, "very-secret" in output) == (True, False)


def test_a_plug_ins_options_are_checked_exported_and_kept_by_the_form(daybook, support, example, add_to_path):
    add_to_path(example)
    with pytest.raises(spec.Invalid) as caught:
        spec.parse({"options": {"chat": {"usernam": "x"}, "slack": {}, "chta": {}}})
    assert {key for key, _ in caught.value.mistakes} >= {
        "options.chat.usernam",
        "options.slack",
        "options.chta",
        "slug",
    }
    options = {"chat": {"username": "Morning"}}
    daybook.follow_all(support, destination="chat:ops", options=options)
    assert tomllib.loads(daybook("export").output)["brief"][0]["options"] == options
    shown = BriefForm(None, Brief.objects.get())
    form = BriefForm({field.name: field.value() for field in shown}, Brief.objects.get())
    assert (form.errors, form.spec.rules["options"]) == ({}, options)


def test_a_source_needs_three_methods_and_may_have_its_own_section(daybook, slack, install):
    install(TRACKER)
    daybook.apply(sources=["tracker:OPS"])
    assert (daybook.run(), slack.times_posted("Due today"), slack.times_posted("Renew the certificate")) == (0, 1, 1)
    with pytest.raises(spec.Invalid, match="is no destination"):
        spec.parse({"destination": "tracker:OPS"})


@pytest.mark.parametrize(
    "code", ["import absent", "raise SystemExit", "def (", "class Plugin: ...", TRACKER.replace("def read", "def r")]
)
def test_a_broken_plug_in_stops_only_the_briefs_that_use_it(daybook, slack, support, install, client, code):
    install(TRACKER)
    slack.say(support, "the news", ago=HOUR)
    daybook.apply(
        {"slug": "due", "sources": ["tracker:OPS"]}, {"sources": [{"from": "slack:#support", "include": "all"}]}
    )
    install(code)
    assert (daybook.run(), slack.times_posted("the news")) == (3, 1)
    errors = {one["slug"]: one["schedule"]["error"] for one in json.loads(daybook("status", "--json").output)["briefs"]}
    assert ("tracker connector cannot be loaded" in errors["due"], errors["ops"]) == (True, None)
    assert "FAIL  The tracker connector" in daybook("doctor").output
    client.force_login(daybook.person("root", "admin").user)
    assert {client.get(path).status_code for path in ("/", "/setup/", "/new-brief/", "/briefs/due/")} == {200}


def test_no_package_can_take_a_built_in_name_or_break_the_search(install):
    install("raise SystemExit", "slack = a_plugin:Plugin\nnonsense")
    assert list(Connectors().all()) == ["email", "github", "slack"]


def test_doctor_names_an_entry_point_that_no_brief_could_spell(daybook, install):
    install(TRACKER, "My-Tracker = a_plugin:Plugin")
    assert "name its entry point in lower-case letters" in daybook("doctor").output


WITH_OPTIONS = f"""{TRACKER}
from dataclasses import dataclass
from briefs.config.values import Flag, Text

@dataclass(frozen=True)
class Options:
    status: Text = "Open"
    subtasks: Flag = True

class Narrowed(Plugin):
    source_options = Options

    def judge(self, candidates, bookmark, occasion):
        is_wanted = occasion.source_options_as(Options) == Options("In Progress, EU", False)
        return super().judge(candidates, bookmark, occasion) if is_wanted else [None] * len(candidates)
"""


def test_a_plug_ins_source_options_reach_its_rules_and_survive_export_and_the_form(daybook, slack, install):
    install(WITH_OPTIONS, "tracker = a_plugin:Narrowed")
    source = {"from": "tracker:OPS", "status": "In Progress, EU", "subtasks": False}
    daybook.apply(sources=[source, {"from": "tracker:DEV", "status": "Open"}])
    assert (daybook.run(), slack.times_posted("Renew the certificate")) == (0, 1)
    assert tomllib.loads(daybook("export").output)["brief"][0]["sources"] == [source, "tracker:DEV"]
    shown = BriefForm(None, Brief.objects.get())
    form = BriefForm({field.name: field.value() for field in shown}, Brief.objects.get())
    assert (form.errors, form.spec.sources[0].options) == ({}, {"status": "In Progress, EU", "subtasks": False})


def test_a_sources_keys_are_checked_against_its_own_connector(install):
    install(WITH_OPTIONS, "tracker = a_plugin:Narrowed")
    with pytest.raises(spec.Invalid) as caught:
        spec.parse({"sources": [{"from": "tracker:OPS", "statsu": "x", "labels": ["x"], "subtasks": "perhaps"}]})
    mistakes = dict(caught.value.mistakes)
    assert mistakes["sources.labels"] == "it does not apply to tracker:OPS"
    assert ("status" in mistakes["sources.statsu"], "perhaps" in mistakes["sources.subtasks"]) == (True, True)


def test_a_section_that_a_plug_in_did_not_declare_is_named_and_loses_nothing(daybook, slack, install):
    install(TRACKER.replace('Earned("due"', 'Earned("dew"'))
    daybook.apply(sources=["tracker:OPS"])
    assert (daybook.run(), "add 'dew' to its `sections`" in daybook("status").output) == (3, True)
    install(TRACKER)
    assert (daybook.run(), slack.times_posted("Renew the certificate")) == (0, 1)
