import os
import subprocess
import sys

import tomli_w

from briefs.models import Brief
from ledger.models import Event, Job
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


def apply(daybook, folder, text, *options):
    (path := folder / "jobs.toml").write_text(text, "utf-8")
    return daybook("apply", path, *options)


def test_a_file_may_hold_only_jobs_and_a_job_needs_only_a_slug(daybook, tmp_path):
    assert apply(daybook, tmp_path, '[[job]]\nslug = "Invoices"').output == "invoices: created; no schedule\n"
    job = Job.objects.get()
    assert (job.kind, job.team.slug, job.retry_approvals, job.next_slot) == ("job", "invoices", 1, None)


def test_an_export_of_briefs_and_jobs_applies_unchanged(daybook, tmp_path):
    jobs = '[[job]]\nslug = "a"\n[[job]]\nslug = "b"\nschedule = "0 2 * * *"\ntimezone = "Asia/Tokyo"\n'
    apply(daybook, tmp_path, f"{write(tmp_path, EVERYTHING).read_text()}{jobs}retry_approvals = 0")
    exported = daybook("export").output
    assert apply(daybook, tmp_path, exported).output.count("unchanged") == Event.objects.count() == 3
    assert exported.count("[[job]]") == 2


def test_a_job_takes_the_default_team_and_zone_but_not_the_briefs_schedule(daybook, tmp_path):
    defaults = '[defaults]\nteam = "ops"\ntimezone = "Asia/Tokyo"\nschedule = "0 9 * * *"\nmax_lines = 9\n'
    apply(daybook, tmp_path, f'{defaults}[[job]]\nslug = "sync"')
    assert Job.objects.values_list("team__slug", "timezone", "schedule").get() == ("ops", "Asia/Tokyo", "")


def test_a_jobs_next_slot_follows_its_schedule_and_each_change_is_audited(daybook, tmp_path):
    apply(daybook, tmp_path, '[[job]]\nslug = "sync"')
    assert (
        "changed schedule; next slot" in apply(daybook, tmp_path, '[[job]]\nslug="sync"\nschedule="0 2 * * *"').output
    )
    assert Job.objects.get().next_slot.hour == 2
    apply(daybook, tmp_path, '[[job]]\nslug = "other"', "--archive-missing")
    assert Job.objects.get(archived=True).slug == "sync"
    apply(daybook, tmp_path, '[[job]]\nslug = "sync"')
    job = Job.objects.get(slug="sync", archived=False, next_slot=None)
    assert [event.action for event in job.events.order_by("pk")] == ["created", "edited", "archived", "edited"]


def test_a_slug_belongs_to_one_kind(daybook, tmp_path):
    both = apply(daybook, tmp_path, f'{write(tmp_path, USUAL).read_text()}[[job]]\nslug = "ops"')
    assert 'job "ops", slug: a brief has it too' in both.output
    daybook("apply", write(tmp_path, USUAL))
    assert "already a brief called ops" in apply(daybook, tmp_path, '[[job]]\nslug="a"\n[[job]]\nslug="ops"').output
    assert Job.objects.count() == 1
    apply(daybook, tmp_path, '[[job]]\nslug = "sync"')
    assert "already a job called sync" in daybook("apply", write(tmp_path, USUAL | {"slug": "sync"})).output


def test_a_jobs_mistakes_are_named(daybook, tmp_path):
    result = apply(daybook, tmp_path, '[[job]]\nslug = "sync"\nretry_approval = 1\nschedule = "nightly"')
    assert 'job "sync", retry_approval: unknown key (did you mean retry_approvals?)' in result.output
    assert 'job "sync", schedule: expected five cron fields' in result.output
