"""What goes in and out of a stand-in server."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    """One call as it was received. `args` joins the path's parts, the query string and the body."""

    name: str
    args: Json
    at: float
    path: str
    token: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Response:
    """A string is sent as HTML, None as no body, and anything else as JSON."""

    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Refused(Exception):
    """The service says no, with one of its own error codes."""

    def __init__(self, code: str, **details: Any) -> None:
        super().__init__(code)
        self.code = code
        self.details = details
