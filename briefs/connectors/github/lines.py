"""The words for a pull request, and the count of idle ones."""

from collections.abc import Sequence
from urllib.parse import urlencode

from briefs.compose.layout import Note
from briefs.compose.rows import Span, joined
from briefs.compose.sections import Section
from briefs.compose.text import counted, excerpt
from briefs.connectors.github.pulls import Checks, Pull, Turn
from briefs.connectors.github.rules import IDLE_AFTER
from briefs.rules import Rules
from briefs.verdicts import Occasion
from ledger.models import Bookmark, Entry, Item, Source

MOST_REVIEWERS = 3
MOST_IN_A_SEARCH = 5
_STATES = {
    Turn.CHANGES: "changes requested",
    Turn.FAILING: "checks failing",
    Turn.CONFLICT: "has a conflict",
    Turn.READY: "ready to merge",
    Turn.NOBODY: "approved",
    Turn.UNASKED: "needs a reviewer",
    Turn.MERGED: "merged",
}


def caption(item: Item, source: Source) -> tuple[str, str]:
    number, repository = item.data["number"], excerpt(source.name.partition("/")[2], 40)
    return f"{repository}#{number} {excerpt(item.text, 90)}".rstrip(), f"{source.url}/pull/{number}"


def line(lead: Entry, rules: Rules) -> list[Span]:
    """It leaves out what its heading says already."""
    pull = Pull.load(lead.item.data)
    state, size = _plain(_STATES.get(pull.turn, "")), _plain(f"+{pull.additions:,} −{pull.deletions:,}")
    author, author_in_turn = _plain(excerpt(pull.author, 40)), [_in_turn(pull.author, rules)] if pull.author else []
    match Section(lead.section):
        case Section.REVIEW:
            facts = [author, size, _reviewers(pull, rules) if pull.turn is Turn.TEAM_REVIEW else []]
        case Section.BROKEN | Section.YOURS:
            facts = [state]
        case Section.NEEDS_REVIEWER | Section.READY:
            facts = [author_in_turn, size]
        case _ if pull.reviewers:
            facts = [author if lead.section == Section.ACTIVITY else [], _reviewers(pull, rules)]
        case _:
            facts = [author if pull.turn in (Turn.NOBODY, Turn.MERGED) else author_in_turn, state]
    return joined([[Span(*caption(lead.item, lead.bookmark.source))], *facts, _plain(_of_checks(pull))])


def _of_checks(pull: Pull) -> str:
    if pull.checks is Checks.RUNNING and pull.turn is Turn.FAILING:
        return "running again"
    if pull.checks is Checks.RUNNING and pull.turn in (Turn.READY, Turn.NOBODY):
        return "checks running"
    return "checks unknown" if pull.checks is Checks.UNKNOWN else ""


def _reviewers(pull: Pull, rules: Rules) -> list[Span]:
    names = sorted(pull.reviewers, key=lambda name: (pull.reviewers[name], name))
    shown = joined(([_in_turn(name, rules)] for name in names[:MOST_REVIEWERS]), Span(", "))
    more = f" and {len(names) - MOST_REVIEWERS} more" if len(names) > MOST_REVIEWERS else ""
    return [Span("on "), *shown, Span(f"{more} to review")]


def _in_turn(login: str, rules: Rules) -> Span:
    return Span(excerpt(login, 40), mention=rules.people.get(login.lower(), "") if rules.mention else "")


def _plain(text: str) -> list[Span]:
    return [Span(text)] if text else []


def idle_notes(bookmarks: Sequence[Bookmark], occasion: Occasion) -> list[Note]:
    entries = Entry.objects.filter(bookmark__in=bookmarks, counted=True, is_latest=True)
    idle = list(entries.values_list("bookmark", flat=True))
    if not idle:
        return []
    with_idle = set(idle)
    sources = [mark.source for mark in bookmarks if mark.pk in with_idle]
    where = [f"repo:{source.name}" for source in sources]
    if len(where) > MOST_IN_A_SEARCH:
        where = sorted({f"user:{source.name.partition('/')[0]}" for source in sources})[:MOST_IN_A_SEARCH]
    terms = ["is:pr is:open draft:false", f"updated:<={occasion.now - IDLE_AFTER:%Y-%m-%d}", *where]
    url = f"{sources[0].url.rsplit('/', 2)[0]}/pulls?{urlencode({'q': ' '.join(terms)})}"
    return [Note([Span(counted(len(idle), "pull request"), url), Span(f" idle for {IDLE_AFTER.days} days or more")])]
