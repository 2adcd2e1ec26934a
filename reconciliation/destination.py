"""All that this layer knows of a place to send to. Every method but `send` raises `Trouble` when it fails."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ledger.errors import Trouble


@dataclass(frozen=True)
class FoundCopy:
    """Something of ours at the destination that carries a key."""

    key: str
    remote_id: str
    link: str
    at: datetime


@dataclass(frozen=True)
class Sent:
    remote_id: str = ""  # empty where the destination gives none
    link: str = ""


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


class Destination(ABC):
    """Only `send` is required. By default a destination counts as outside, and cannot be read back."""

    can_look = False  # whether `find`, `find_linked` and `delete` work; if not, a lost answer goes to a person

    @abstractmethod
    def send(self, address: str, parent: str, payload: dict[str, Any], /) -> Outcome:
        """Make at most one request. `parent` is empty, or the remote id of what this goes under."""

    def address_of(self, target: str) -> str:
        """A name for the place that will not change. It is stored and shown, so it must be no secret."""
        return target.partition(":")[2]

    def is_inside(self, address: str) -> bool:
        """Whether it is certain that only people of the organisation can read there."""
        return False

    def resolve(self, target: str, address: str, share_outside: bool) -> str:
        """The stable address (the given one, if any), once it is checked that we may send there."""
        address = address or self.address_of(target)
        if not (share_outside or self.is_inside(address)):
            advice = "set share_outside = true if they may"
            raise Trouble("people outside the organisation may be able to read the destination", advice, lasting=True)
        return address

    def find(self, address: str, parent: str, since: datetime, /) -> list[FoundCopy]:
        """What we sent since then, from every page. `parent` is empty, or the remote id to look under."""
        return []

    def find_linked(self, address: str, parent: str, link: str, /) -> FoundCopy | None:
        """What we sent, at this link, or None if the link leads to anything else."""
        raise Trouble("the destination cannot be read back", lasting=True)

    def delete(self, address: str, remote_id: str) -> None:
        """A copy that is gone already counts as deleted."""
        raise Trouble("nothing can be deleted at the destination", "remove the copy by hand", lasting=True)


def find_at(
    destination: Destination, target: str, address: str, share_outside: bool, since: datetime
) -> tuple[str, list[FoundCopy]]:
    """Where a new effect would go, and what we sent there. An expired address is replaced."""
    try:
        address = destination.resolve(target, address, share_outside)
        return address, destination.find(address, "", since)
    except AddressExpired:
        address = destination.resolve(target, "", share_outside)
        return address, destination.find(address, "", since)


# From a target such as "service:place" to its destination.
Destinations = Callable[[str], Destination]
