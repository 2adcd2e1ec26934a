import os
import socket
import sys

import pytest
from django.db.migrations.recorder import MigrationRecorder

from briefs.connectors import Connectors
from daybook import cli
from daybook.settings import environment, logs
from daybook.workers import webserver
from tests.daybook.workers import processes


@pytest.fixture
def command(tmp_path):
    return lambda *args, **variables: processes.command(processes.environment(tmp_path / "home", **variables), *args)


def one_sentence(result):
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def test_help_lists_every_command_without_loading_django(command, tmp_path):
    result = command("--help", PYTHONPROFILEIMPORTTIME="1")
    own = {path.stem for path in (processes.ROOT / "daybook/management/commands").glob("[a-z]*.py")}
    assert all(f"  {name} " in result.stdout for name in own)
    assert "django" not in result.stderr
    assert not (tmp_path / "home").exists()


def test_a_run_does_not_load_pydantic(command):
    result = command("run", PYTHONPROFILEIMPORTTIME="1")
    assert "briefs.rules" in result.stderr
    assert "pydantic" not in result.stderr


def test_wrong_usage_exits_with_2(command):
    assert command().returncode == 2
    result = command("statsu")
    assert (result.returncode, result.stderr) == (2, "There is no command 'statsu'. Did you mean status?\n")


def test_a_closed_pipe_gives_no_traceback(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = processes.command(processes.environment(tmp_path), "--help", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


def test_ctrl_c_gives_no_traceback(monkeypatch):
    def interrupted(name):
        raise KeyboardInterrupt

    monkeypatch.setattr(sys, "argv", ["daybook", "run"])
    monkeypatch.setattr(cli, "_run_with_django", interrupted)
    with pytest.raises(SystemExit, match="130"):
        cli.main()


def test_https_passes_djangos_deployment_checks_and_the_files_are_the_owners_alone(command, tmp_path):
    result = command("check", "--deploy", "--fail-level=WARNING", DAYBOOK_URL="https://daybook.example.com/")
    assert result.returncode == 0, result.stderr
    modes = {path.name: path.stat().st_mode & 0o777 for path in (tmp_path / "home").iterdir()}
    assert modes == {"secret-key": 0o600, "daybook.sqlite3": 0o600}


def test_a_bad_setting_stops_the_start_with_one_sentence(command):
    assert "DAYBOOK_URL must be an address" in one_sentence(command("serve", DAYBOOK_URL="daybook.example.com"))
    assert "DAYBOOK_ALERT_WEBHOOK must be an address" in one_sentence(command("run", DAYBOOK_ALERT_WEBHOOK="no-scheme"))


def test_an_unreachable_database_is_named_without_its_password(command):
    url = f"postgres://daybook:very-secret@127.0.0.1:{processes.free_port()}/daybook"
    said = one_sentence(command("status", DATABASE_URL=url))
    assert "The database cannot be reached" in said
    assert "very-secret" not in said


def test_a_taken_port_is_refused(daybook):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = daybook("serve", "--bind", f"127.0.0.1:{taken.getsockname()[1]}")
    assert result.status == 1
    assert "address already in use" in result.output


def test_a_database_newer_than_the_code_is_refused(daybook):
    newer = MigrationRecorder.Migration.objects.create(app="ledger", name="9999_from_a_later_version")
    try:
        assert "newer Daybook" in daybook("status").output
    finally:
        newer.delete()


def test_the_listening_address_stands_in_for_a_missing_url(settings):
    settings.DAYBOOK_URL, settings.ALLOWED_HOSTS = "", []
    with webserver.listen("127.0.0.1", 0) as listener:
        assert f"http://127.0.0.1:{listener.getsockname()[1]}" == settings.DAYBOOK_URL


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("8080", ("127.0.0.1", 8080)), ("[::1]:80", ("::1", 80)), (" http://localhost:81/", ("localhost", 81))],
)
def test_an_address_is_taken_as_people_type_it(typed, meant):
    assert webserver.address(typed) == meant


@pytest.mark.parametrize(
    ("read", "value"),
    [
        (environment.origin, "https://example.com/daybook"),
        (environment.url, "https://example.com:port/hunter2"),
        (environment.postgresql, "mysql://ana:hunter2@db/daybook"),
        (environment.postgresql, "postgres://ana:hunter2@db:port/daybook"),
        (environment.postgresql, "postgres://ana:hunter2@db"),
        (lambda name: environment.number(name, 90), "0"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_not_repeated(monkeypatch, read, value):
    monkeypatch.setenv("DAYBOOK_SOMETHING", value)
    with pytest.raises(environment.BadSetting, match="DAYBOOK_SOMETHING") as refusal:
        read("DAYBOOK_SOMETHING")
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def env_file(monkeypatch, tmp_path):
    monkeypatch.setenv("DAYBOOK_HOME", str(tmp_path))
    yield tmp_path / ".env"
    os.environ.pop("DAYBOOK_SOMETHING", None)


@pytest.mark.parametrize("line", ["DAYBOOK_SOMETHING = hunter2", "DAYBOOK_SOMETHING: hunter2", "hunter2"])
def test_a_wrong_line_of_the_env_file_is_refused_by_number(env_file, line, caplog):
    env_file.write_text(f"# settings\n{line}\n")
    with pytest.raises(environment.BadSetting, match="Line 2 of") as refusal:
        environment.home()
    assert "hunter2" not in f"{refusal.value}{caplog.text}"


def test_an_env_file_that_cannot_be_opened_is_not_passed_over(env_file):
    env_file.mkdir()  # root can open any file
    with pytest.raises(environment.BadSetting, match=r"\.env"):
        environment.home()


def test_stray_spaces_in_the_env_file_do_no_harm(env_file):
    env_file.write_text('  \n  # settings\r\n  export DAYBOOK_SOMETHING="a#b" \n')
    environment.home()
    assert environment.text("DAYBOOK_SOMETHING") == "a#b"


def test_the_generated_key_is_kept(tmp_path):
    assert environment.secret_key(tmp_path / "key") == environment.secret_key(tmp_path / "key")


def test_secrets_are_hidden_from_the_log(settings):
    settings.GITHUB_TOKEN = "an-unusual-token"
    Connectors().get("github")
    assert logs.redact("sent an-unusual-token and ghs_abc123") == "sent [hidden] and [hidden]"
