"""What a member can do from a brief's page. Each button names the state it wants, so a second click is harmless."""

from collections.abc import Mapping
from datetime import date

from briefs.config import editing, values
from briefs.models import Brief
from briefs.pipeline import slots
from ledger import runs
from ledger.errors import Refused
from ledger.models import Actor


def perform(brief: Brief, typed: Mapping[str, object], by: Actor) -> str:
    """Returns what to tell the person, whose role the caller has checked."""
    match action := typed.get("action"):
        case "run":
            runs.open_extra(brief, by)
            return "An extra edition is on its way. It appears below once its sources are read."
        case "pause" | "resume":
            editing.set_paused(brief, action == "pause", by)
            if brief.paused:
                return "Paused. Its bookmarks keep their place."
            return f"Resumed. It catches up {'now' if slots.is_edition_due(brief) else 'with its next edition'}."
        case "archive" | "unarchive":
            editing.set_archived(brief, action == "archive", by)
            return "Archived. Its history is kept." if brief.archived else "It is back from the archive."
        case "away":
            until = _day(typed.get("until", ""))
            editing.set_away(brief, until, by)
            return f"There will be no edition before {until:%A} {until.day} {until:%B %Y}."
        case "back":
            editing.set_away(brief, None, by)
            return "Editions start again at the next slot."
    raise Refused("That is not something this page does. Reload it and try again.")


def _day(typed: object) -> date:
    try:
        return date.fromisoformat(values.day(typed))
    except ValueError as error:
        raise Refused("Give the first day back, as a date such as 2027-02-01.") from error
