from collections.abc import Mapping
from enum import StrEnum


class Section(StrEnum):
    """In the order of a post. Where one line fits two, the earlier wins."""

    URGENT = "urgent"
    FLAGGED = "flagged"
    REPLY = "reply"
    REVIEW = "review"
    BROKEN = "broken"
    YOURS = "yours"
    UNANSWERED = "unanswered"
    DEADLINE = "deadline"
    FIRING = "firing"
    PICKED = "picked"  # by a model, where no rule gives a line
    NEEDS_REVIEWER = "needs_reviewer"
    STUCK = "stuck"
    READY = "ready"
    ACTIVITY = "activity"
    NOTE = "note"  # summed up outside the cap, under no heading


ORDER: list[str] = list(Section)
HEADINGS: dict[str, str] = {
    Section.URGENT: "Urgent",
    Section.FLAGGED: "Flagged",
    Section.REPLY: "Reply",
    Section.REVIEW: "Review",
    Section.BROKEN: "Your pull requests",
    Section.YOURS: "Your pull requests",
    Section.UNANSWERED: "Unanswered",
    Section.DEADLINE: "Decisions and deadlines",
    Section.FIRING: "Still firing",
    Section.PICKED: "Worth a look",
    Section.NEEDS_REVIEWER: "Needs a reviewer",
    Section.STUCK: "Stuck",
    Section.READY: "Ready to merge",
    Section.ACTIVITY: "Pull requests",
}


def declare(headings: Mapping[str, str]) -> None:
    """Add a connector's own sections, after those above and before the notes."""
    for section, heading in headings.items():
        if section not in ORDER:
            HEADINGS[section] = heading
            ORDER.insert(-1, section)
