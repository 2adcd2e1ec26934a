"""Threads, for work that mostly waits on the network."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context

from django.db import connection

THREADS = 8  # each may hold a database connection
SPARE_THREADS = 24
STUCK_SECONDS = 2.0
HEAD_START = 0.005


def each[T, R](work: Callable[[T], R], things: Sequence[T], threads: int = THREADS, *, spare: int = 0) -> list[R]:
    """Results in order. A failure stops none of the others, and is raised once they have ended.

    Up to `spare` more threads join in when all are stuck, so that slow work does not hold up what waits behind it.
    """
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
    most = min(threads + spare, len(things))
    with ThreadPoolExecutor(most) as pool:
        try:
            running = [pool.submit(copy_context().run, drain) for _ in range(count)]
            while (waiting := len(queue)) and (room := most - len(running)):
                worked = time.process_time()
                wait(running, STUCK_SECONDS)
                is_busy = time.process_time() - worked > STUCK_SECONDS / 2  # then more threads would only take memory
                if len(queue) == waiting and not is_busy:
                    running += [pool.submit(copy_context().run, drain) for _ in range(min(threads, room))]
            for thread in running:
                thread.result()
        finally:
            stop.set()  # on Ctrl-C or a task's timeout, start nothing more
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(things))]


def begin[R](work: Callable[[], R]) -> Future[R]:
    """Start a request that uses no database."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(copy_context().run, work)
    pool.shutdown(wait=False)
    wait([future], HEAD_START)  # or a busy caller would keep the interpreter, and the request would not leave
    return future
