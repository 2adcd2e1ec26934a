"""The supervisor's children. Each leads a process group, which ends whole, and never outlives the supervisor."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess

from daybook.workers.watchdog import Pulse

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
LEAST_SECONDS_BETWEEN_STARTS = 2.0


class Lifeline:
    """A pipe that only the supervisor holds open, so that it closes however the supervisor ends."""

    def __init__(self) -> None:
        self._read_end, self._write_end = os.pipe()

    def hold(self) -> None:
        """For a child. All that it forks will watch too, in case the child is killed along with the supervisor."""
        os.close(self._write_end)
        self._watch()
        os.register_at_fork(after_in_child=self._watch)

    def _watch(self) -> None:
        def end_with_supervisor() -> None:
            os.read(self._read_end, 1)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=end_with_supervisor, daemon=True).start()


class Child:
    """With a `pulse`, it counts as wedged once that is older than `patience` seconds."""

    def __init__(
        self, name: str, work: Callable[[], None], lifeline: Lifeline, pulse: Pulse | None = None, patience: float = 0
    ) -> None:
        self.name, self.work, self.lifeline, self.pulse, self.patience = name, work, lifeline, pulse, patience
        self._process: BaseProcess | None = None
        self._not_before = 0.0

    @property
    def is_running(self) -> bool:
        return bool(self._process and self._process.is_alive())

    def tend(self) -> None:
        """Start it, or replace it if it is dead or wedged."""
        if self._process and not self.is_running:
            logger.error("The %s ended with status %s, and is being replaced", self.name, self._process.exitcode)
            self.kill()
        elif self._process and self.pulse and self.pulse.age > self.patience:
            logger.error("The %s was silent for %.0f s, and is being replaced", self.name, self.pulse.age)
            self.kill()
        if not self._process and time.monotonic() >= self._not_before:
            self._start()

    def terminate(self) -> None:
        if self._process:
            self._process.terminate()

    def kill(self) -> None:
        if self._process and self._process.pid:
            with suppress(ProcessLookupError, PermissionError):  # the group is gone already
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()  # it may not have made its group yet
            self._process.join()
            self._process.close()
        self._process = None

    def _start(self) -> None:
        self._not_before = time.monotonic() + LEAST_SECONDS_BETWEEN_STARTS
        if self.pulse:
            self.pulse.touch()
        self._process = multiprocessing.get_context("fork").Process(target=self._live, name=self.name)
        self._process.start()
        logger.info("The %s is process %s", self.name, self._process.pid)

    def _live(self) -> None:
        os.setpgid(0, 0)
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        self.lifeline.hold()
        try:
            self.work()
        except Exception:
            logger.exception("The %s failed", self.name)
            raise SystemExit(1) from None
