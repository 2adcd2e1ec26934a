"""Signs of life, in memory that the supervisor shares with all that it forks. They need no database and no lock."""

import ctypes
import time
from multiprocessing.sharedctypes import RawValue


class Pulse:
    def __init__(self) -> None:
        self._at = RawValue(ctypes.c_double, time.monotonic())

    def touch(self) -> None:
        self._at.value = time.monotonic()

    @property
    def age(self) -> float:
        return time.monotonic() - self._at.value


class Flag:
    """Like `multiprocessing.Event`, whose lock a killed process can take with it."""

    def __init__(self) -> None:
        self._is_set = RawValue(ctypes.c_bool, False)

    def set(self) -> None:
        self._is_set.value = True

    def is_set(self) -> bool:
        return self._is_set.value

    def wait(self, seconds: float) -> bool:
        time.sleep(seconds)
        return self.is_set()


CLOCK, CLUSTER = Pulse(), Pulse()
