"""A brief's schedule and rules in words."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim

from briefs.compose.text import counted
from briefs.models import Brief
from briefs.rules import Rules
from ledger import clock, schedule
from ledger.models import Name

SLOTS_SHOWN = 4
_INCLUDES = {
    "watched": ("Watched", "Only emergencies, watch words and mentions from"),
    "all": ("Reports", "Everything new in"),
    "questions": ("Questions", "Any unanswered post counts as one in"),
    "alerts": ("Alerts", "Folded into one line for"),
}


@dataclass(frozen=True)
class Timetable:
    sentence: str
    slots: list[str]


def timetable(cron: str, zone: ZoneInfo) -> Timetable:
    """The slots are in the brief's own zone, where the cron fields can be checked against them."""
    now = clock.now()
    slots = [slot.astimezone(zone) for slot in islice(schedule.slots_after(cron, zone, now), SLOTS_SHOWN)]
    shown = [
        f"{slot:%a} {slot.day} {slot:%b}{f' {slot.year}' * (slot.year != now.year)}, {slot:%H:%M}" for slot in slots
    ]
    return Timetable(f"{CronSim(cron, now).explain()}, {zone.key.replace('_', ' ')} time.", shown)


def rules(brief: Brief) -> list[tuple[str, str]]:
    """Each with a heading. What is not set, or has run out, is left out."""
    given, today = Rules.load(brief.rules), clock.now().astimezone(brief.zone).date()
    mutes = [
        f"“{mute.words}”" + (f" (through {mute.until})" if mute.until else "")
        for mute in given.mute
        if not mute.until or today <= mute.until
    ]
    ignored = [f"labelled {label}" for label in given.ignore_labels] + [f"by {login}" for login in given.ignore_authors]
    days_off = [str(day) for day in sorted(given.days_off) if day >= today]
    included = defaultdict(list)
    for include, target, name in brief.follows.filter(active=True).values_list("include", "target", "source__name"):
        included[include].append(name or target.partition(":")[2])
    quiet = "says so" if given.when_quiet == "say" else "posts nothing"
    found = {
        "For": _audience(given),
        **{heading: _listing(opening, included[kind], "and") for kind, (heading, opening) in _INCLUDES.items()},
        "Urgent": _listing("Besides emergencies, messages with", [f"“{words}”" for words in given.urgent]),
        "Flags": _listing("Messages with", [f"“{words}”" for words in given.watch]),
        "Mutes": _listing("Messages with", mutes),
        "Ignores": _listing("Pull requests", ignored),
        "Length": f"At most {counted(given.max_lines, 'line')}. With nothing to report, it {quiet}.",
        "Days off": _listing("No edition on", days_off),
        "Pings": _listing("When it is their turn:", list(given.people) if given.mention else []) or "Nobody.",
        "Outsiders": "May read its destination." * brief.share_outside,
        "Reposts": f"Need {counted(needed, 'approval')} from someone other than whoever asks."
        if (needed := brief.repost_approvals)
        else "Need no approval.",
        # The rest of such an address is often its secret.
        "Heartbeat": given.heartbeat_url and f"To {urlsplit(given.heartbeat_url).hostname}.",
    }
    return [(heading, sentence) for heading, sentence in found.items() if sentence]


def _audience(given: Rules) -> str:
    if not (reader := given.reader):
        return "A team: unanswered questions, and pull requests that need a reviewer, are stuck or are ready to merge."
    name = Name.objects.filter(kind="slack", remote_id=reader.slack).first() or reader.slack
    waits = [
        reader.slack and f"unanswered mentions of {name}",
        reader.github and f"pull requests where it is {reader.github}’s turn",
        reader.github_teams and f"reviews asked of {', '.join(reader.github_teams)}",
    ]
    return f"One reader: {'; '.join(str(wait) for wait in waits if wait)}."


def _listing(opening: str, choices: list[str], last_joint: str = "or") -> str:
    if not choices:
        return ""
    listed = f" {last_joint} ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
    return f"{opening} {listed}."
