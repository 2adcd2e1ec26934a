"""What differs between kinds of job. This layer asks here, and otherwise treats every job alike.

The base class serves a plain job. Each other kind of job registers a subclass as its app starts.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from ledger.models import Effect, Job


@dataclass(frozen=True)
class Words:
    """What people call things, in every sentence that is shown to them."""

    job: str = "job"
    batch: str = "run"  # the word for what makes several effects at once
    effect: str = "effect"
    sent: str = "sent"
    retry: str = "retry"  # a second sending of an uncertain effect
    retried: str = "retried"


class Policy:
    """Every method is called under the job's lock."""

    words = Words()
    sends_itself = True  # the job offers, looks and sends in its own process, and no worker can do that for it
    remakes_effects = False  # an effect that turns out unsent is superseded, and the job makes a fresh one

    def moved(self, effect: Effect) -> None:
        """The effect has been saved in a new state."""

    def settled(self, effect: Effect) -> None:
        """Evidence or a person has ended the effect, and nothing that depends on it is left to send."""

    def rejection_subject(self, effect: Effect) -> str:
        """Rejected effects that share this name share one review."""
        return f"effect {effect.pk}"

    def can_look(self, effect: Effect) -> bool:
        """Whether Daybook can search the effect's destination. No network."""
        return False

    def is_on_hold(self, effect: Effect) -> bool:
        """Whether a pause of the job keeps this pending effect from being sent."""
        return False

    def may_have_repeated(self, folded: Effect) -> bool:
        """Whether the entries of a folded effect may have gone out in a later one."""
        return False

    def pins_before(self, effect: Effect) -> Mapping[int, datetime]:
        """By id, where each bookmark stood before the effect's entries were judged."""
        return {}

    def disproved(self, effect: Effect, was: str) -> None:
        """A person had left the effect in the state `was`. An answer has shown that it was never applied."""


_PLAIN = Policy()
_by_kind: dict[str, Policy] = {}


def register(kind: str, policy: Policy) -> None:
    _by_kind[kind] = policy


def of(job: Job) -> Policy:
    return of_kind(job.kind)


def of_kind(kind: str) -> Policy:
    return _by_kind.get(kind, _PLAIN)
