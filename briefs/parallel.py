"""Threads, for work that mostly waits on the network."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from django.db import connection

T = TypeVar("T")
R = TypeVar("R")

THREADS = 8  # each may hold a database connection


def each(work: Callable[[T], R], things: Sequence[T], threads: int = THREADS) -> list[R]:
    """Results in order. A failure stops none of the others, and is raised once they have ended."""
    if len(things) <= 1:
        return [work(thing) for thing in things]
    results: dict[int, R] = {}
    failures: list[BaseException] = []
    queue, stop = list(enumerate(things))[::-1], threading.Event()

    def drain() -> None:
        while not stop.is_set():
            try:
                index, thing = queue.pop()
            except IndexError:
                break
            try:
                results[index] = work(thing)
            except BaseException as failure:
                failures.append(failure)
        connection.close()

    count = min(threads, len(things))
    with ThreadPoolExecutor(count) as pool:
        try:
            for thread in [pool.submit(copy_context().run, drain) for _ in range(count)]:
                thread.result()
        finally:
            stop.set()  # on Ctrl-C or a task's timeout, start nothing more
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(things))]
