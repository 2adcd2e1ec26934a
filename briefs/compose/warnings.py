"""What an edition says, before anything else, of what it could not cover or confirm."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from briefs.compose.ages import when
from briefs.compose.rows import Row, Span
from briefs.compose.text import excerpt

MOST_NAMES = 40
MOST_CAUSES = 6


@dataclass(frozen=True)
class Uncovered:
    name: str
    cause: str  # empty while it is only catching up
    start: datetime
    end: datetime | None  # None: up to now
    review_url: str


@dataclass(frozen=True)
class Unconfirmed:
    moment: datetime
    review_url: str


@dataclass(frozen=True)
class Notices:
    """Names of sources. The first two kinds are said once, among the warnings; the last goes in every footer."""

    succeeded: Sequence[str]
    newly_archived: Sequence[str]
    archived: Sequence[str]

    @property
    def rows(self) -> list[Row]:
        texts = []
        if self.succeeded:
            cause = "the earlier one of that name is archived or gone"
            texts.append(f"{_are(self.succeeded)} new, and now followed instead: {cause}.")
        if self.newly_archived:
            texts.append(f"{_are(self.newly_archived)} archived, so nothing new can appear there.")
        return [_row(text, "") for text in texts]

    @property
    def footer(self) -> list[Span]:
        return [Span(f"{_are(self.archived, most=3)} archived")] if self.archived else []


def _are(names: Sequence[str], most: int = MOST_NAMES) -> str:
    return f"{_listed([excerpt(name, 80) for name in names], most)} {'is' if len(names) == 1 else 'are'}"


def warning_rows(
    uncovered: Sequence[Uncovered], unconfirmed: Sequence[Unconfirmed], now: datetime, zone: ZoneInfo
) -> list[Row]:
    by_cause: dict[tuple[str, bool], list[Uncovered]] = defaultdict(list)
    for source in uncovered:
        cause = (source.cause, source.end is None)
        is_own_line = cause in by_cause or len(by_cause) < MOST_CAUSES or not source.cause
        by_cause[cause if is_own_line else ("for other causes", True)].append(source)
    rows = [_uncovered_row(cause, goes_on, sources, now, zone) for (cause, goes_on), sources in by_cause.items()]
    if unconfirmed:
        moments = _listed([when(edition.moment, now, zone) for edition in unconfirmed], 5)
        subject = f"The edition of {moments} is" if len(unconfirmed) == 1 else f"The editions of {moments} are"
        rows.append(_row(f"{subject} unconfirmed and may not have arrived.", unconfirmed[0].review_url))
    return rows


def _uncovered_row(cause: str, goes_on: bool, sources: list[Uncovered], now: datetime, zone: ZoneInfo) -> Row:
    names = list(dict.fromkeys(excerpt(source.name, 80) for source in sources))
    start = when(min(source.start for source in sources), now, zone)
    if not cause:
        state = f"{'is' if len(names) == 1 else 'are'} still catching up from {start}"
    elif goes_on:
        state = f"could not be read since {start} ({excerpt(cause, 120)})"
    else:
        end = when(max(source.end for source in sources if source.end), now, zone)
        state = f"could not be read from {start} to {end} ({excerpt(cause, 120)})"
    return _row(f"{_listed(names, MOST_NAMES)} {state}.", sources[0].review_url)


def _listed(names: list[str], most: int) -> str:
    while len(", ".join(names[:most])) > 700:
        most -= 1
    shown = names if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]


def _row(text: str, review_url: str) -> Row:
    return Row("warning", [Span(text), *([Span(" "), Span("Review", review_url)] if review_url else [])])
