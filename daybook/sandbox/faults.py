"""Scripted misbehaviour: `server.on("chat.postMessage").apply().hang_up()`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

from daybook.sandbox.wire import Refused, Request, Response

ERROR_PAGE = "<html><body><h1>Something went wrong</h1></body></html>"


@dataclass(frozen=True)
class RateLimit:
    seconds: int


@dataclass(eq=False)
class Fault:
    """What happens to the calls that match.

    A call whose answer is replaced or lost is not applied, unless `apply` or `apply_late` says so.
    """

    name: str = "*"
    when: Callable[[Request], object] | None = None
    skip: int = 0
    times: int | None = 1
    hits: int = 0
    reply: Response | Refused | RateLimit | None = None
    forced: bool = False
    late: bool = False
    hangs_up: bool = False
    cuts_off: bool = False
    trickles: Literal["headers", "body"] | None = None
    byte_seconds: float = 0
    seconds: float = 0
    first: Callable[[], object] | None = None
    then: Callable[[], object] | None = None

    def answer(self, body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Self:
        self.reply = Response(body, status, headers or {})
        return self

    def error(self, code: str, **details: Any) -> Self:
        """Answer with an error code, in the service's own format."""
        self.reply = Refused(code, **details)
        return self

    def status(self, status: int) -> Self:
        return self.answer({"message": f"HTTP {status}"}, status)

    def html(self, status: int = 200) -> Self:
        return self.answer(ERROR_PAGE, status)

    def rate_limit(self, retry_after: int = 1) -> Self:
        self.reply = RateLimit(retry_after)
        return self

    def hang_up(self) -> Self:
        self.hangs_up = True
        return self

    def cut_off(self) -> Self:
        """Send half of the answer's body. On its own, the call is applied."""
        self.cuts_off = True
        return self

    def delay(self, seconds: float) -> Self:
        """Hold the answer back for real seconds, after the call was applied."""
        self.seconds = seconds
        return self

    def trickle(self, part: Literal["headers", "body"] = "body", every: float = 0.02) -> Self:
        """Never finish that part of the answer, but add a byte every so many real seconds. The call is applied."""
        self.trickles, self.byte_seconds = part, every
        return self

    def apply(self) -> Self:
        self.forced = True
        return self

    def apply_late(self) -> Self:
        """Keep the call until the server's `apply_held`. Hangs up, unless another answer is given."""
        self.late = True
        return self

    def before(self, callback: Callable[[], object]) -> Self:
        self.first = callback
        return self

    def after(self, callback: Callable[[], object]) -> Self:
        """Run once the call is applied, while the client still waits for its answer."""
        self.then = callback
        return self

    @property
    def applies_now(self) -> bool:
        return not self.late and (self.forced or (self.reply is None and not self.hangs_up))

    @property
    def spent(self) -> bool:
        return self.times is not None and self.hits >= self.times

    def takes(self, request: Request) -> bool:
        """Count the request, and say whether this fault strikes it."""
        if self.spent or self.name not in ("*", request.name) or (self.when and not self.when(request)):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        return True
