"""The words for a pull request, and the counts of idle ones and of dependency updates."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlencode

from briefs import links
from briefs.compose.layout import Note
from briefs.compose.rows import Span, joined
from briefs.compose.sections import Section
from briefs.compose.text import counted, excerpt
from briefs.connectors.github.pulls import AUTHORS, Checks, Pull, Turn
from briefs.connectors.github.rules import BUMP, IDLE_AFTER, is_security_fix
from briefs.rules import Rules
from briefs.verdicts import Occasion
from ledger.models import Bookmark, Entry, Item, Source

MOST_REVIEWERS = 3
MOST_IN_A_SEARCH = 5
_STATES = {
    Turn.CHANGES: "changes requested",
    Turn.FAILING: "checks failing",
    Turn.CONFLICT: "has a conflict",
    Turn.COMMENTED: "has review comments",
    Turn.READY: "ready to merge",
    Turn.STACKED: "approved, on top of an open pull request",
    Turn.MERGING: "will merge itself",
    Turn.NOBODY: "approved",
    Turn.UNASKED: "needs a reviewer",
    Turn.MERGED: "merged",
}


def caption(item: Item, source: Source) -> tuple[str, str]:
    number, repository = item.data["number"], excerpt(source.name.partition("/")[2], 40)
    return f"{repository}#{number} {excerpt(item.text, 90)}".rstrip(), f"{source.url}/pull/{number}"


def line(lead: Entry, rules: Rules) -> list[Span]:
    """A pull request's line, without what its heading says already."""
    pull = Pull.load(lead.item.data)
    if lead.finding == Turn.STACKED:
        pull = replace(pull, turn=Turn.STACKED)
    state, size = _plain(_STATES.get(pull.turn, "")), _plain(f"+{pull.additions:,} −{pull.deletions:,}")
    author, author_in_turn = _plain(excerpt(pull.author, 40)), [_in_turn(pull.author, rules)] if pull.author else []
    match Section(lead.section):
        case Section.REVIEW:
            state = _plain("approved by another") if pull.turn is Turn.READY else state
            facts = [author, size, state, _reviewers(pull, rules) if lead.finding == Turn.TEAM_REVIEW else []]
        case Section.BROKEN | Section.YOURS:
            facts = [state]
        case _ if pull.reviewers:
            facts = [author if lead.section == Section.ACTIVITY else [], _reviewers(pull, rules)]
        case Section.NEEDS_REVIEWER | Section.READY:
            facts = [author_in_turn, size]
        case _ if pull.turn in AUTHORS:
            facts = [author_in_turn, state, _reviewers(pull, rules) if pull.turn is not Turn.READY else []]
        case _:
            facts = [author, state]
    security = _plain("security fix" if is_security_fix(pull, lead.item.text) else "")
    return joined([[Span(*caption(lead.item, lead.bookmark.source))], security, *facts, _plain(_of_checks(pull))])


def _of_checks(pull: Pull) -> str:
    if pull.checks is Checks.RUNNING and pull.turn is Turn.FAILING:
        return "running again"
    if pull.checks is Checks.RUNNING and pull.turn in (Turn.READY, Turn.NOBODY):
        return "checks running"
    if pull.checks is Checks.FAILING and pull.turn is not Turn.FAILING:
        return "checks failing"
    if pull.checks is Checks.OPTIONAL_FAILED:
        return "an optional check failed"
    return "checks unknown" if pull.checks is Checks.UNKNOWN else ""


def _reviewers(pull: Pull, rules: Rules) -> list[Span]:
    if not (names := sorted(pull.asked, key=lambda name: (pull.asked[name], name))):
        return []
    shown = joined(([_in_turn(name, rules)] for name in names[:MOST_REVIEWERS]), Span(", "))
    more = f" and {len(names) - MOST_REVIEWERS} more" if len(names) > MOST_REVIEWERS else ""
    return [Span("on "), *shown, Span(f"{more} to review")]


def _in_turn(login: str, rules: Rules) -> Span:
    return Span(excerpt(login, 40), mention=rules.people.get(login.lower(), "") if rules.mention else "")


def _plain(text: str) -> list[Span]:
    return [Span(text)] if text else []


def counts(bookmarks: Sequence[Bookmark], occasion: Occasion) -> list[Note]:
    """Each links to the page of open items or, where the site's address is not known, to a search on GitHub."""
    entries = Entry.objects.filter(bookmark__in=bookmarks, counted=True, is_latest=True)
    rows, sources = list(entries.values_list("bookmark", "reason")), {mark.pk: mark.source for mark in bookmarks}
    bumps = [sources[pk] for pk, reason in rows if reason == BUMP.reason]
    idle = [sources[pk] for pk, reason in rows if reason != BUMP.reason]
    page, notes = links.open_items(occasion.brief.slug), []
    if bumps:
        url = page or _search(bumps, "author:app/dependabot author:app/renovate")
        notes.append(Note([Span(counted(len(bumps), "routine dependency update"), url)]))
    if idle:
        url = page or _search(idle, f"updated:<={occasion.now - IDLE_AFTER:%Y-%m-%d}")
        days = Span(f" idle for {IDLE_AFTER.days} days or more")
        notes.append(Note([Span(counted(len(idle), "pull request"), url), days]))
    return notes


def _search(sources: Sequence[Source], condition: str) -> str:
    where = sorted({f"repo:{source.name}" for source in sources})
    if len(where) > MOST_IN_A_SEARCH:
        where = sorted({f"user:{source.name.partition('/')[0]}" for source in sources})[:MOST_IN_A_SEARCH]
    terms = ["is:pr is:open draft:false", condition, *where]
    return f"{sources[0].url.rsplit('/', 2)[0]}/pulls?{urlencode({'q': ' '.join(terms)})}"
