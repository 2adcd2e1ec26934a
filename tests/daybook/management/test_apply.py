import os
import subprocess
import sys

import tomli_w

from briefs.models import Brief
from ledger.models import Event
from tests.briefs.config.test_spec import EVERYTHING, USUAL


def write(folder, *briefs):
    (path := folder / "given.toml").write_text(tomli_w.dumps({"brief": list(briefs)}), "utf-8")
    return path


def test_one_mistake_refuses_the_whole_file(daybook, tmp_path):
    result = daybook("apply", write(tmp_path, USUAL, USUAL | {"slug": "other", "max_line": 3}))
    assert result.status == 1
    assert 'brief "other", max_line' in result.output
    assert not Brief.objects.exists()


def test_an_export_applies_to_the_same_briefs_without_the_network(daybook, slack, tmp_path):
    daybook("apply", write(tmp_path, EVERYTHING, USUAL | {"slug": "plain"}))
    exported = daybook("export").output
    (again := tmp_path / "again.toml").write_text(exported, "utf-8")
    assert daybook("apply", again).output.count("unchanged") == Event.objects.count() == 2
    assert daybook("export").output == exported
    assert exported.count("[[brief]]") == 2
    assert not slack.requests


def test_briefs_that_the_file_lacks_are_named_and_archived_only_on_request(daybook, tmp_path):
    daybook("apply", write(tmp_path, USUAL | {"slug": "old"}))
    assert "old: not in the file" in daybook("apply", write(tmp_path, USUAL)).output
    assert not Brief.objects.filter(archived=True).exists()
    daybook("apply", write(tmp_path, USUAL), "--archive-missing")
    assert Brief.objects.get(archived=True).slug == "old"
    assert "is archived" in daybook("run", "old").output


def test_a_file_that_names_only_slack_does_not_import_github(tmp_path):
    script = (
        "import sys; from daybook.cli import main; main(); print('briefs.connectors.github.connector' in sys.modules)"
    )
    env = os.environ | {"DAYBOOK_HOME": str(tmp_path), "DATABASE_URL": ""}
    command = [sys.executable, "-c", script, "apply", write(tmp_path, USUAL)]
    created, imported = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout.splitlines()
    assert (created.startswith("ops: created"), imported) == (True, "False")
