"""The sandbox's own process: its servers are threads, and the supervisor, which forks, may have none."""

import multiprocessing
import os
import shutil
import threading
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, NoReturn, Self

from django.conf import settings
from django.db import connections

from briefs.connectors import installed
from daybook.sandbox import GitHub, Slack
from ledger.errors import Refused


class Sandbox:
    """The process makes the history, then answers `ask` until the demo ends, however it ends."""

    def __enter__(self) -> Self:
        self._line, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(target=self._live, args=[far_end], name="sandbox")
        self._process.start()
        far_end.close()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    def wait_for_history(self) -> None:
        try:
            _point_at(*self._line.recv())
        except EOFError:
            raise Refused("The demo's history could not be made.") from None

    def _live(self, line: Connection) -> None:
        os.setpgid(0, 0)  # out of Ctrl-C's reach: the workers need it while they finish
        self._line.close()
        threading.Thread(target=_end_with_demo, args=[line], daemon=True).start()
        from daybook.database import migrating
        from daybook.demo import history
        from daybook.demo.controls import Controls
        from daybook.demo.mailer import Shop
        from daybook.demo.world import World

        migrating.ensure()
        world, shop = World(f"{settings.DAYBOOK_URL}/"), Shop()
        _point_at(world.slack.url, world.github.url)
        history.make(world, shop)
        connections.close_all()
        controls, listener = Controls(world, shop), Listener(_address(), "AF_UNIX", backlog=16)
        line.send((world.slack.url, world.github.url))
        _answer(listener, controls)


def ask(name: str, *args: object) -> Any:
    """Call a method of `Controls`, from any of the site's processes."""
    try:
        with Client(_address(), "AF_UNIX") as connection:
            connection.send((name, args))
            answer = connection.recv()
    except (OSError, EOFError) as error:
        raise Refused("The sandbox has stopped. Start the demo again.") from error
    if isinstance(answer, Refused):
        raise answer
    return answer


def _answer(listener: Listener, controls: object) -> NoReturn:
    while True:
        with suppress(OSError, EOFError), listener.accept() as connection:
            name, args = connection.recv()
            try:
                connection.send(getattr(controls, name)(*args))
            except Refused as refusal:
                connection.send(refusal)


def _address() -> str:
    """In the demo's folder, which only its owner can enter."""
    return str(settings.DAYBOOK_HOME / "sandbox")


def _point_at(slack_url: str, github_url: str) -> None:
    settings.SLACK_API_URL, settings.SLACK_BOT_TOKEN = slack_url, Slack.token
    settings.SLACK_APP_TOKEN = Slack.app_token
    settings.GITHUB_API_URL, settings.GITHUB_TOKEN = github_url, GitHub.token
    installed()["slack"] = "daybook.demo.connector:SandboxSlack"


def _end_with_demo(line: Connection) -> None:
    """Nothing is ever sent this way, so the pipe becomes readable only when the demo has been killed."""
    line.poll(None)
    shutil.rmtree(settings.DAYBOOK_HOME, ignore_errors=True)
    os._exit(0)
