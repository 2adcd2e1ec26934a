"""All that this layer knows of a place to send to. Every method but `send` raises `Trouble` when it fails."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from ledger.errors import Trouble


@dataclass(frozen=True)
class Sighting:
    """Something of ours at the destination that carries a key."""

    key: str
    remote_id: str
    link: str
    at: datetime


@dataclass(frozen=True)
class Sent:
    remote_id: str
    link: str


@dataclass(frozen=True)
class NotApplied:
    """The destination certainly holds nothing from this request."""

    trouble: Trouble


@dataclass(frozen=True)
class Unknown:
    detail: str


Outcome = Sent | NotApplied | Unknown


class AddressExpired(Trouble):
    """The address is no longer ours, and resolving the target afresh gives one with the same readers."""


class Destination(Protocol):
    def resolve(self, target: str, address: str, share_outside: bool) -> str:
        """The stable address (the given one, if any), once it is checked that we may send there."""

    def find(self, address: str, parent: str, since: datetime, /) -> list[Sighting]:
        """What we sent since then, from every page. `parent` is empty, or the remote id to look under."""

    def find_linked(self, address: str, parent: str, link: str, /) -> Sighting | None:
        """What we sent, at this link, or None if the link leads to anything else."""

    def send(self, address: str, parent: str, payload: dict[str, Any], /) -> Outcome:
        """Make at most one request."""

    def delete(self, address: str, remote_id: str) -> None:
        """A copy that is gone already counts as deleted."""


def find_at(
    destination: Destination, target: str, address: str, share_outside: bool, since: datetime
) -> tuple[str, list[Sighting]]:
    """Where a new effect would go, and what we sent there. An expired address is replaced."""
    try:
        address = destination.resolve(target, address, share_outside)
        return address, destination.find(address, "", since)
    except AddressExpired:
        address = destination.resolve(target, "", share_outside)
        return address, destination.find(address, "", since)


# From a target such as "service:place" to its destination.
Destinations = Callable[[str], Destination]
