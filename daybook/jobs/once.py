"""`daybook once`: a shell command as an effect. It is a user of the library, so over HTTP it needs no database."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import daybook
from daybook.jobs import calls

CONFIRMED, REFUSED, NOT_CONFIRMED = 0, 1, 3
NOT_FOUND, NOT_APPLIED = 1, os.EX_TEMPFAIL  # exit statuses of --find and of the command
FIND_SECONDS = 60
PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Failed(Exception):
    """A command ended in a way that proves nothing."""


def main(argv: list[str], environment: dict[str, str]) -> int:
    """`environment` is the caller's own, for the commands."""
    options, words = _parse(argv)
    command, effect = Command(words, environment), None
    try:
        with daybook.run(options.job) as run:
            effect = run.effect(
                options.key,
                command.send,
                find=None if options.find is None else lambda key: _find(options.find, environment, key),
                payload=options.payload,
                doubt_after=options.doubt_after,
                idempotent_for=options.idempotent_for,
            )
    except (daybook.Error, ValueError) as error:
        if not effect and command.has_run:
            return _say(f"The command ran, but its outcome may be unrecorded. {error}", NOT_CONFIRMED)
        _say(str(error), REFUSED)
    return _tell(effect, command) if effect else REFUSED


def _tell(effect: daybook.Effect, command: Command) -> int:
    """Success is silent, unless a person is watching: cron mails whatever is printed."""
    if effect.state == "confirmed":
        if not command.has_run and sys.stderr.isatty():
            _say(f"{effect.key} is already confirmed, so the command was not run.", CONFIRMED)
        return CONFIRMED
    ran = "" if command.has_run else " The command was not run."
    reason = f": {effect.reason.rstrip('.')}" if effect.reason else ""
    return _say(
        f"{effect.key} is {effect.state}{reason}.{ran}", 128 + command.signal if command.signal else NOT_CONFIRMED
    )


def _say(message: str, status: int) -> int:
    print("".join(c if c.isprintable() else " " for c in message), file=sys.stderr)
    return status


class Command:
    """It has the caller's own input and output."""

    def __init__(self, words: list[str], environment: dict[str, str]) -> None:
        self._words, self._environment = words, environment
        self._process: subprocess.Popen[bytes] | None = None
        self.signal = 0  # the one that asked `once` to stop, if any

    @property
    def has_run(self) -> bool:
        return self._process is not None

    def send(self, key: str) -> None:
        with self._passing_signals_on():
            try:
                environment = self._environment | {"DAYBOOK_KEY": key}
                self._process = subprocess.Popen(self._words, env=environment, close_fds=False)
            except OSError as error:
                raise daybook.NotApplied(f"{self._words[0]} could not be started: {error.strerror}") from error
            if self.signal:  # it came while the command was starting
                self._process.send_signal(self.signal)
            status = self._process.wait()
        if status == NOT_APPLIED:
            raise daybook.NotApplied(f"the command {_ended(status)}")
        if status:
            raise Failed(f"the command {_ended(status)}")

    @contextmanager
    def _passing_signals_on(self) -> Iterator[None]:
        """`once` outlives the command, to record how it ended. A signal that `nohup` has turned off stays off."""

        def pass_on(number: int, frame: object) -> None:
            self.signal = number
            if self._process:
                self._process.send_signal(number)

        heeded = [number for number in PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
        before = {number: signal.signal(number, pass_on) for number in heeded}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _find(line: str, environment: dict[str, str], key: str) -> str | None:
    """It gets no input, which is the command's. Its output goes to a file, so that memory does not grow with it."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            line,
            shell=True,
            env=environment | {"DAYBOOK_KEY": key},
            stdin=subprocess.DEVNULL,
            stdout=output,
            process_group=0,
        )
        try:
            status = process.wait(FIND_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failed(f"--find did not end within {FIND_SECONDS} seconds") from None
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        printed = output.read(calls.LONGEST_ID).decode(errors="replace").strip()
    if status == NOT_FOUND:
        return None
    if status or not printed:
        raise Failed(f"--find {_ended(status)}" if status else "--find exited 0, but printed no id")
    return printed.splitlines()[0]


def _ended(status: int) -> str:
    return f"exited {status}" if status >= 0 else f"was ended by signal {-status}"


def _parse(argv: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="daybook once",
        usage="%(prog)s JOB KEY [OPTIONS] -- COMMAND...",
        description="Run a command unless its key is settled or in doubt. The key is in DAYBOOK_KEY. The command's "
        "exit status 0 confirms the key, 75 says that it did nothing, and any other leaves the key uncertain.",
        epilog="It exits 0 if the key is confirmed, now or before, 3 if it is not, and 1 if it was refused.",
    )
    parser.add_argument("job", metavar="JOB", help="a job that `daybook apply` has made")
    parser.add_argument("key", metavar="KEY", help="the effect's lasting name, such as report/2027-01-05")
    parser.add_argument(
        "--find", metavar="COMMAND", help="a shell line that prints the effect's id and exits 0, or exits 1"
    )
    seconds: dict[str, Any] = {"type": float, "metavar": "SECONDS"}
    parser.add_argument("--doubt-after", default=60, help="when a command still running is uncertain (60)", **seconds)
    parser.add_argument("--idempotent-for", help="how long the destination honours the key", **seconds)
    parser.add_argument("--payload", metavar="TEXT", help="what a reviewer sees, and an approval covers")
    divide = argv.index("--") if "--" in argv else len(argv)
    options, words = parser.parse_args(argv[:divide]), argv[divide + 1 :]
    if not words:
        parser.error("give the command after --")
    return options, words
