"""A person's own brief: what they may follow, and every change to it. The site and Slack both come through here.

It has an owner in place of a team, and goes to the owner's direct message. Its slug starts with an underscore, which
no brief file or form accepts, so nothing else can take it or change it.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.contrib.auth.models import User

from briefs.config import editing, spec, spelling, values
from briefs.config.weekly import Weekly
from briefs.connectors import Connectors, kind_of
from briefs.connectors.slack.members import Members
from briefs.directory import Choice, opened_repositories
from briefs.models import Brief, Inbox, SelfService
from ledger import access, runs
from ledger.errors import Refused, Trouble
from ledger.models import Actor, Event
from ledger.transactions import writing

TITLE = "Your brief"
MOST_SOURCES = 50
MOST_TICKED_AT_FIRST = 20
OFF = "Own briefs are turned off. An admin can turn them on."
NOT_A_MEMBER = "Only full members of the Slack workspace can have a brief of their own."


@dataclass(frozen=True)
class Wishes:
    """All that an owner chooses. Dates and mutes have the brief file's shape."""

    sources: Sequence[str] = ()  # targets, from `followable`
    schedule: Weekly = Weekly()  # noqa: RUF009  # it is frozen
    timezone: str = "UTC"
    away_until: str = ""
    days_off: Sequence[str] = ()
    github: str = ""
    watch: Sequence[str] = ()
    mute: Sequence[str | dict[str, str]] = ()


def is_on() -> bool:
    return SelfService.objects.filter(is_on=True).exists()


def followable(member_id: str) -> list[Choice]:
    """The channels that both this member and the bot are in, and the opened repositories. Raises `Trouble`."""
    members = Members()
    if not members.full_member(member_id):
        raise Refused(NOT_A_MEMBER)
    return [Choice(f"slack:{one.id}", one.name) for one in members.channels_of(member_id)] + opened_repositories()


def brief_of(owner: User) -> Brief | None:
    """The person's own brief. If they stopped it, it is archived."""
    return Brief.objects.filter(owner=owner).first()


def first_wishes(choices: Sequence[Choice], timezone: str) -> Wishes:
    """With a few channels, one press starts a useful brief."""
    channels = [choice.target for choice in choices if kind_of(choice.target) == "slack"]
    return Wishes(channels if len(channels) <= MOST_TICKED_AT_FIRST else [], timezone=timezone)


def wishes_of(brief: Brief) -> Wishes:
    reader = brief.rules.get("reader", {})
    return Wishes(
        list(brief.follows.filter(active=True).values_list("target", flat=True)),
        Weekly.of(brief.schedule) or Weekly(),
        brief.timezone,
        **{key: reader.get(key, "") for key in ("away_until", "github")},
        **{key: brief.rules.get(key, ()) for key in ("days_off", "watch", "mute")},
    )


def save(wishes: Wishes, by: Actor) -> Brief:
    """Start the brief of the person who acts, or change it. One that starts posts its first edition at once.

    Raises `values.Invalid` with keys that are fields of `Wishes`, `Refused`, or `Trouble` if Slack cannot be asked.
    """
    assert by.user
    inbox = _inbox(by.user)
    allowed = {choice.target for choice in followable(inbox.partition(":")[2])}
    with writing():
        # Slack was asked outside the transaction, and an admin may have acted meanwhile.
        SelfService.objects.select_for_update().first()
        if _inbox(by.user) != inbox:
            raise Refused("Your Slack id has just changed. Try again.")
        allowed = {one for one in allowed if kind_of(one) == "slack"} | {one.target for one in opened_repositories()}
        known = brief_of(by.user)
        starts = not known or known.archived
        checked = _checked(wishes, inbox, allowed, known.rules if known else {})
        paused = bool(known and known.paused and not starts)
        brief = editing.save(replace(checked, slug=known.slug if known else _slug(by.user), paused=paused), by, by.user)
        if starts:
            runs.open_extra(brief, by)
    return brief


def set_paused(paused: bool, by: Actor) -> None:
    if not (brief := by.user and brief_of(by.user)) or brief.archived:
        raise Refused("You have no brief that is running.")
    access.require_member(by, brief)
    editing.set_paused(brief, paused, by)


def stop(owner: User, by: Actor) -> None:
    """Its history and choices are kept, and `save` starts it again."""
    if brief := brief_of(owner):
        editing.set_archived(brief, True, by)


def hand_over(former: User, owner: User, by: Actor) -> None:
    """Between two accounts of one person. If the second has a brief already, the first one's stops."""
    if brief_of(owner):
        stop(former, by)
    else:
        Brief.objects.filter(owner=former).update(owner=owner)


def configure(turn_on: bool, typed_repositories: Sequence[str], by: Actor) -> None:
    """Turning off stops every own brief, and a repository that is closed leaves them all at once."""
    access.require_admin(by)
    opened = _find_repositories(typed_repositories)
    with writing():
        current = SelfService.objects.select_for_update().get_or_create(pk=1)[0]
        if (current.is_on, current.repositories) == (turn_on, opened):
            return
        closed = set(current.repositories) - set(opened)
        current.is_on, current.repositories = turn_on, opened
        current.save()
        names = ", ".join(choice.name for choice in opened_repositories()) or "no repository"
        Event.record(None, current, "turned_on" if turn_on else "turned_off", by, repositories=names)
        owned = Brief.objects.exclude(owner=None)
        for brief in owned.filter(follows__target__in=closed, follows__active=True).distinct():
            editing.drop_sources(brief, closed, by)
        if not turn_on:
            for brief in owned.filter(archived=False):
                editing.set_archived(brief, True, by)


def _inbox(owner: User) -> str:
    if not is_on():
        raise Refused(OFF)
    if not (inbox := Inbox.objects.filter(user=owner, user__is_active=True).first()):
        raise Refused("Daybook does not know who you are in Slack, so it cannot send you a brief.")
    return inbox.target


def _slug(owner: User) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", owner.username.partition("~")[0].lower()).strip("-")
    return f"_{name[:40] or 'own'}-{owner.pk}"


def _checked(wishes: Wishes, inbox: str, allowed: Collection[str], rules: dict[str, Any]) -> spec.Spec:
    """Rules that are not among the wishes stay as they are."""
    mistakes = []
    if not 1 <= len(sources := list(dict.fromkeys(wishes.sources))) <= MOST_SOURCES:
        mistakes.append(("sources", f"choose from 1 to {MOST_SOURCES} channels and repositories"))
    elif barred := [target for target in sources if target not in allowed]:
        why = "it is neither a channel that both you and Daybook are in nor a repository that an admin opened"
        mistakes += [("sources", f"{values.shown(target)} cannot be followed: {why}") for target in barred]
    if not wishes.schedule.days:
        mistakes.append(("schedule", "choose at least one day"))
    reader = {"slack": inbox, "github": wishes.github, "away_until": wishes.away_until}
    described = rules | {
        "slug": "own",
        "title": TITLE,
        "schedule": wishes.schedule.cron,
        "timezone": wishes.timezone,
        "destination": inbox,
        "sources": sources,
        "repost_approvals": 0,
        "reader": {key: value for key, value in reader.items() if value},
        **{key: list(getattr(wishes, key)) for key in ("days_off", "watch", "mute")},
    }
    try:
        checked = spec.parse(described)
    except values.Invalid as invalid:
        said = {key for key, _ in mistakes}
        found = [(key.removeprefix("reader.").partition(".")[0], why) for key, why in invalid.mistakes]
        mistakes += [(key, why) for key, why in found if key not in said]
    if mistakes:
        raise values.Invalid(mistakes)
    return checked


def _find_repositories(typed: Sequence[str]) -> list[str]:
    """`acme/*` stands for the repositories that there are now, so that one made later is not opened unseen."""
    connectors, opened = Connectors(), {choice.target for choice in opened_repositories()}
    try:
        targets = {spelling.source(one if ":" in one else f"github:{one}", connectors) for one in values.listed(typed)}
    except ValueError as error:
        raise Refused(f"For the repositories, {error}.") from error
    if others := sorted(target for target in targets if kind_of(target) != "github"):
        raise Refused(f"{others[0]} is not a repository.")
    found, new = targets & opened, sorted(targets - opened)
    for target, answer in (connectors["github"].find_sources(new) if new else {}).items():
        if isinstance(answer, Trouble):
            raise Refused(f"{target.partition(':')[2]} cannot be opened: {answer}.")
        found |= {f"github:{one.name.lower()}" for one in answer}
    return sorted(found)
