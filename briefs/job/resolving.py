"""From what a brief follows to the sources that it means."""

from collections import defaultdict
from collections.abc import Sequence

from briefs import parallel
from briefs.connectors import Connectors, Found, kind_of
from ledger import bookmarks, clock
from ledger.errors import Trouble
from ledger.items import storable
from ledger.models import Follow, Gap, Source
from ledger.transactions import locked, writing
from reconciliation import gaps

Resolved = dict[str, list[Source] | Trouble]


def look_up(follows: Sequence[Follow], connectors: Connectors) -> dict[str, list[Found] | Trouble]:
    """What the services say, by target. Each is asked for once."""
    by_kind: dict[str, set[str]] = defaultdict(set)
    for follow in follows:
        by_kind[kind_of(follow.target)].add(follow.target)

    def ask(kind: str) -> dict[str, list[Found] | Trouble]:
        targets = sorted(by_kind[kind])
        try:
            return connectors[kind].find_sources(targets)
        except Trouble as trouble:
            return dict.fromkeys(targets, trouble)

    return {target: found for answers in parallel.each(ask, sorted(by_kind)) for target, found in answers.items()}


def find(follows: Sequence[Follow], connectors: Connectors) -> Resolved:
    """The same, stored as sources."""
    if not (answers := look_up(follows, connectors)):
        return {}
    with writing():
        return {
            target: found if isinstance(found, Trouble) else [_source(kind_of(target), one) for one in found]
            for target, found in answers.items()
        }


def _source(kind: str, found: Found) -> Source:
    facts = {"name": storable(found.name), "url": found.url, "is_private": found.is_private}
    return Source.objects.get_or_create(kind=kind, remote_id=found.remote_id, defaults=facts)[0]


def settle(brief_id: int, follows: Sequence[Follow], resolved: Resolved) -> None:
    """Give each follow its bookmarks, or a gap. A name keeps its first source: it may be given to another later."""
    with locked(brief_id):
        current = Follow.objects.filter(pk__in=[follow.pk for follow in follows], active=True)
        sources = {}
        for follow in current.select_related("source"):
            found = [follow.source] if follow.source else resolved[follow.target]
            if isinstance(found, Trouble):
                gaps.grow(follow, None, Gap.Kind.BEHIND if found.wait_until else Gap.Kind.UNREADABLE, found)
            else:
                sources[follow] = found
        bookmarks.attach(brief_id, sources, clock.now())
        gaps.follows_resolved(sources)
        gaps.match_reviews_to_follows(brief_id)  # a new spelling takes over the old one's gaps
