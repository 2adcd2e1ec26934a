"""A connector's settings. Each is read from the environment when it is used, so a bad one stops only its connector."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from ledger.errors import Trouble

SHORTEST_SECRET = 8  # hiding a shorter one would garble ordinary words
SECRETS: list[Setting] = []  # of every connector that has been imported; the log hides them


def address(value: str, schemes: tuple[str, ...] = ("https", "http")) -> str:
    with suppress(ValueError):
        parts = urlsplit(value)
        if parts.scheme in schemes and parts.hostname and parts.port != 0 and len(value.split()) == 1:
            return value
    raise ValueError(f"must be an address that starts with {' or '.join(f'{s}://' for s in schemes)}")


def words(value: str) -> list[str]:
    """Separated by commas or spaces."""
    return value.replace(",", " ").split()


@dataclass(frozen=True)
class Setting:
    name: str
    default: str = ""
    secret: bool = False
    read: Callable[[str], Any] = str  # raises ValueError("must be ..."), without the value in it
    example: str = ""  # if given, the set-up page shows the setting with it
    pattern: str = ""  # what other secrets of this kind look like, so that the log hides them too

    def __post_init__(self) -> None:
        re.compile(self.pattern)  # a bad one must fail its connector now, and not the log later
        if self.secret:
            SECRETS.append(self)

    @property
    def text(self) -> str:
        """As it was given. A Django setting of the same name, as in a test, comes before the environment."""
        return str(getattr(settings, self.name, os.environ.get(self.name, ""))).strip() or self.default

    @property
    def value(self) -> Any:
        """Empty if it is not set. A bad one raises `Trouble`."""
        try:
            return self.text and self.read(self.text)
        except ValueError as error:
            raise Trouble(f"{self.name} {error}", "mend it, and restart Daybook", lasting=True) from None

    def hide(self, text: str) -> str:
        """The text without this secret. An HTTP library's errors name an address's path apart from its host."""
        path = re.sub(r"^\w+://[^/]*", "", self.text)
        for secret in (self.text, path):
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return re.sub(self.pattern, "[hidden]", text) if self.pattern else text
