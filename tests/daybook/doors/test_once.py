import os
import signal
import subprocess

import pytest

from daybook.jobs import once as door
from ledger.models import Effect
from reconciliation.models import Review
from tests.daybook.doors.conftest import states


@pytest.fixture
def once(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ran").touch()

    def run(script, *options, job="invoices", key="k"):
        command = ["sh", "-c", f'echo "$DAYBOOK_KEY" >> ran; {script}']
        return door.main([job, key, *options, "--", *command], dict(os.environ))

    run.times = lambda: len((tmp_path / "ran").read_text().splitlines())
    return run


@pytest.mark.parametrize(
    ("script", "status", "state", "times"),
    [
        ("true", 0, "confirmed", 1),
        ("exit 75", 3, "pending", 2),
        ("false", 3, "uncertain", 1),
        ("kill -9 $$", 3, "uncertain", 1),
    ],
)
def test_the_commands_exit_status_decides_whether_it_runs_again(once, script, status, state, times):
    assert [once(script), once(script), states(), once.times()] == [status, status, {"k": state}, times]


def test_a_key_stays_text(once, tmp_path):
    key = "a b; $(touch hacked) 'c"
    assert once("true", "--find", "exit 1", key=key) == 0
    assert ((tmp_path / "ran").read_text(), os.listdir()) == (f"{key}\n", ["ran"])


def test_a_command_that_cannot_be_started_did_nothing(once, capsys):
    assert door.main(["invoices", "k", "--", "./missing"], {}) == 3
    assert (states(), Review.objects.count()) == ({"k": "pending"}, 0)
    assert "./missing could not be started: No such file" in capsys.readouterr().err


def test_find_settles_a_command_that_failed_after_it_acted(once):
    assert once("exit 2", "--find", 'grep -x "$DAYBOOK_KEY" ran') == 0
    assert (Effect.objects.get().evidence, once.times()) == ("read_back", 1)


@pytest.mark.parametrize("find", ["exit 2", "true", "./missing", "tail -f /dev/null"])
def test_nothing_runs_after_a_find_that_gives_no_clear_answer(once, find, monkeypatch):
    monkeypatch.setattr(door, "FIND_SECONDS", 0.2)
    assert (once("true", "--find", find), once.times()) == (3, 0)


def test_an_unknown_job_or_a_bad_value_is_refused(once, capsys):
    assert [once("true", job="invoces"), once("true", key=" "), once("true", "--doubt-after", "nan")] == [1, 1, 1]
    assert (once.times(), states(), len(capsys.readouterr().err.splitlines())) == (0, {}, 3)


def test_an_outcome_that_cannot_be_recorded_is_not_called_a_refusal(once, server, capsys):
    server.lose = lambda number: server.calls[-1] == "effects/report"
    assert (once("true"), once.times()) == (3, 1)
    assert "The command ran" in capsys.readouterr().err


def test_input_and_output_pass_through_and_over_http_no_database_is_made(env, tmp_path):
    command = ["daybook", "once", "invoices", "k", "--find", "cat; exit 1", "--", "sh", "-c"]
    command.append("cat; echo $DJANGO_SETTINGS_MODULE >&2")
    result = subprocess.run(command, env=env | {"DJANGO_SETTINGS_MODULE": "shop"}, input=b"\xff", capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"\xff", b"shop\n")
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command_and_its_end_is_recorded(env, number):
    command = ["daybook", "once", "invoices", "k", "--", "cat"]
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background shell ignores it)
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, preexec_fn=heed) as process:
        process.stdin.write(b"started\n")
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert states() == {"k": "uncertain"}
