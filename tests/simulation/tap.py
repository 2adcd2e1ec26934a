"""The points at which a worker can die, freeze or be overtaken: around each transaction and each HTTP request.

No transaction is open at any of them but `commit`, so whatever happens there needs no second thread.
"""

import threading
import time
from http.client import HTTPConnection
from socket import SocketIO

from django.db import connection
from django.db.transaction import Atomic

BYTE_SECONDS, LONGEST_WAIT = 5, 60


class Crash(BaseException):
    """The process is gone. No `except Exception` sees it, and nothing that it still tries takes effect."""


class Tap:
    """`listener(point, path)` hears of each begin, commit, committed, request and answer.

    While `trickling` names a call, each read of its answer takes five seconds by the clock that `wait` moves.
    """

    def __init__(self, patch, wait):
        self.listener, self.is_dead, self.trickling, self.endless_waits = None, False, "", []
        self.began_at = self.committed_at = self.asked_at = 0  # of the process that is running
        own_thread, read = threading.current_thread(), SocketIO.readinto
        enter, leave = Atomic.__enter__, Atomic.__exit__
        request, response = HTTPConnection.putrequest, HTTPConnection.getresponse

        def begin(block):
            if not connection.in_atomic_block:
                self._reach("begin")
            return enter(block)

        def commit(block, kind, error, traceback):
            if kind or len(connection.atomic_blocks) > 1:
                return leave(block, kind, error, traceback)
            try:
                self._reach("commit")
            except BaseException as failure:
                leave(block, type(failure), failure, None)
                raise
            leave(block, None, None, None)
            self.committed_at = time.monotonic()
            return self._reach("committed")

        def ask(http, method, path, *args, **options):
            if connection.in_atomic_block:
                raise SystemExit(f"A transaction is open during {path}.")  # the clients would swallow an Exception
            http.tapped_path = f"{method} {path.partition('?')[0]}"
            self._reach("request", http.tapped_path)
            self.trickling, self.asked_at = "", time.monotonic()
            return request(http, method, path, *args, **options)

        def hear(http):
            answer = response(http)
            try:
                self._reach("answer", http.tapped_path)
            except Crash:
                answer.close()
                raise
            return answer

        def read_slowly(stream, buffer):
            count = read(stream, buffer)
            if self.trickling and threading.current_thread() is own_thread:
                wait(BYTE_SECONDS)
                if time.monotonic() - self.asked_at > LONGEST_WAIT:
                    self.endless_waits.append(self.trickling)
                    raise ConnectionResetError
            return count

        patch.setattr(SocketIO, "readinto", read_slowly)
        patch.setattr(Atomic, "__enter__", begin)
        patch.setattr(Atomic, "__exit__", commit)
        patch.setattr(HTTPConnection, "putrequest", ask)
        patch.setattr(HTTPConnection, "getresponse", hear)

    def as_process(self, work, listener):
        """Do the work as a process of its own would. False if it crashed."""
        outer = self.listener, self.began_at, self.committed_at, self.trickling, self.asked_at
        self.listener, self.began_at = listener, time.monotonic()
        try:
            work()
        except Crash:
            return False
        finally:
            self.listener, self.began_at, self.committed_at, self.trickling, self.asked_at = outer
            self.is_dead = False
        return True

    def crash(self):
        self.is_dead = True
        raise Crash

    def _reach(self, point, path=""):
        if self.is_dead:
            raise Crash
        if self.listener:
            self.listener(point, path)


def is_send(path):
    return path.startswith("POST") and path.endswith(("chat.postMessage", "/comments"))
