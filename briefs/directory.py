"""What a form can offer by name: channels, people and repositories."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from briefs.connectors import Connectors
from briefs.connectors.slack import spelling
from briefs.connectors.slack.client import Client
from briefs.connectors.slack.members import Members
from briefs.connectors.slack.names import Names
from briefs.models import SelfService
from ledger.errors import Trouble
from ledger.models import Follow


@dataclass(frozen=True)
class Choice:
    target: str  # slack:C0123456789, github:acme/api
    name: str  # #support, acme/api


@dataclass
class Directory:
    channels: list[Choice] = field(default_factory=list)
    people: list[Choice] = field(default_factory=list)
    repositories: list[Choice] = field(default_factory=list)
    troubles: dict[str, Trouble] = field(default_factory=dict)  # by what could not be listed


def opened_repositories() -> list[Choice]:
    """Those that an admin opened for people's own briefs."""
    targets = SelfService.objects.values_list("repositories", flat=True).first() or []
    return [Choice(target, target.partition(":")[2]) for target in targets]


def learn_people(targets: Iterable[str]) -> None:
    """Ask for the names of those whom these destinations reach. A run spends no request on that."""
    places = [target.removeprefix("slack:") for target in targets if target.startswith("slack:")]
    if people := list(filter(spelling.is_person, places)):
        Names(Client()).of(people)


def for_admins() -> Directory:
    """Ask the services for the bot's channels, the full members, and the repositories of each known owner."""
    found, members = Directory(), Members()
    try:
        found.channels = [Choice(f"slack:{one.id}", one.name) for one in members.channels()]
        found.people = [Choice(f"slack:{one.id}", one.name) for one in members.everyone()]
    except Trouble as trouble:
        found.troubles["People" if found.channels else "Channels and people"] = trouble
    known = set(Follow.objects.filter(active=True, target__startswith="github:").values_list("target", flat=True))
    known |= {choice.target for choice in opened_repositories()}
    owners = sorted({f"{target.partition('/')[0]}/*" for target in known})
    for owner, answer in (Connectors()["github"].find_sources(owners) if owners else {}).items():
        if isinstance(answer, Trouble):
            found.troubles[owner.partition(":")[2]] = answer
        else:
            found.repositories += [Choice(f"github:{one.name.lower()}", one.name) for one in answer]
    return found
