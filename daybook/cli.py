"""The `daybook` command. Django is imported only once a command needs it."""

import gc
import os
import signal
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn

COMMANDS = {
    "demo": "Try everything on a stand-in Slack and GitHub",
    "serve": "Run the site, the clock and the workers",
    "worker": "Run the clock and the workers, without the site",
    "apply": "Create or update briefs and jobs from a file",
    "export": "Print them as such a file",
    "run": "Do what is due, once, as from cron",
    "status": "Show the schedule, coverage and delivery of each brief and job",
    "review": "Decide a review",
    "bookmark": "Preview or make a move of a bookmark",
    "explain": "Say what a brief did about a message or pull request",
    "score": "Score the rules for Slack against labelled chat",
    "once": "Run a command once for a key, as a job's effect",
    "mcp": "Serve a job's bookmarks and effects to an agent",
    "token": "Make, list or revoke a job's API tokens",
    "adduser": "Add a person",
    "doctor": "Check tokens, scopes and access",
    "verify": "Check the ledger against the promises",
    "backup": "Copy the database to a file, even while Daybook runs",
    "restore": "Load a backup into an empty database",
    "release": "Let a job that is held since a restore send again",
}
# Commands that serve no page and need none of the site's apps.
JOB_COMMANDS = {
    "score",
    "apply",
    "export",
    "run",
    "status",
    "review",
    "bookmark",
    "explain",
    "doctor",
    "verify",
    "token",
}
WRONG_USAGE = 2
M_ARENA_MAX = -8  # as in malloc.h


def main() -> None:
    try:
        try:
            _dispatch(sys.argv[1:])
        finally:
            sys.stdout.flush()
            gc.freeze()  # spares the exit a last collection
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        sys.exit(128 + signal.SIGPIPE)


def _dispatch(argv: list[str]) -> None:
    match argv:
        case []:
            _stop(_usage(), WRONG_USAGE)
        case ["-h" | "--help" | "help"]:
            print(_usage())
        case ["--version"]:
            from importlib.metadata import version

            print(version("daybook-briefs"))
        case ["help", "demo" | "once" | "mcp" as name]:
            _dispatch([name, "--help"])
        case ["demo", *options]:  # before any settings: it must never see this machine's tokens or database
            import_module("daybook.demo.launch").main(options)
        case ["once" | "mcp" as name, *options]:
            _run_with_library(name, options)
        case [name, *_]:
            _run_with_django(name)


def _run_with_library(name: str, options: list[str]) -> None:
    """These reach the ledger as `import daybook` does, so over HTTP they need no database on this machine."""
    callers = dict(os.environ)
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # it would be the caller's project's
    if name == "once":
        sys.exit(import_module("daybook.jobs.once").main(options, callers))
    if not find_spec("mcp"):
        _stop("daybook mcp needs the MCP library: install daybook-briefs[mcp].", 1)
    sys.exit(import_module("daybook.jobs.mcp_server").main(options))


def _run_with_django(name: str) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = f"daybook.settings.{'base' if name in JOB_COMMANDS else 'site'}"
    gc.set_threshold(50_000)  # pages of messages make many objects, and next to no cycles
    gc.disable()  # and imports make only what lasts
    if name == "run":
        _share_one_heap()
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands

    from daybook.settings.environment import BadSetting

    try:
        django.setup()
    except (BadSetting, OSError) as error:
        _stop(f"Daybook cannot start. {error}", 1)
    except ImproperlyConfigured as error:
        if "psycopg" not in str(error):
            raise
        _stop("DATABASE_URL needs PostgreSQL's driver: install daybook-briefs[postgres].", 1)
    if name != "help" and name not in get_commands():
        from difflib import get_close_matches

        guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, COMMANDS, n=1))
        _stop(f"There is no command {name!r}.{guess or ' See daybook --help.'}", WRONG_USAGE)
    gc.freeze()
    gc.enable()
    execute_from_command_line()


def _share_one_heap() -> None:
    """glibc gives each thread a heap, where what it frees serves no other. Python's threads take turns anyway."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)


def _usage() -> str:
    listed = "".join(f"  {name:<10}{purpose}\n" for name, purpose in COMMANDS.items())
    return (
        f"usage: daybook COMMAND [OPTIONS]\n\n{listed}\n"
        "daybook COMMAND --help explains one. Django's own commands work too: daybook help --commands."
    )


def _stop(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
