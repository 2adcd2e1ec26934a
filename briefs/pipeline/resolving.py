"""From what a brief follows to the sources that it means."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import Error as DatabaseError
from django.db.models import Q

from briefs import parallel
from briefs.connectors import Connectors, Found, kind_of
from briefs.pipeline.reading import not_understood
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
        except DatabaseError:
            raise
        except Exception as error:  # one service's surprise must not stop the briefs that do not use it
            return dict.fromkeys(targets, not_understood(error, f"Finding {kind} sources"))

    return {target: found for answers in parallel.each(ask, sorted(by_kind)) for target, found in answers.items()}


def find(follows: Sequence[Follow], connectors: Connectors) -> Resolved:
    """Look up the follows that need it, and store what is found as sources."""
    if not (answers := look_up([follow for follow in follows if follow.needs_lookup], connectors)):
        return {}
    with writing():
        return {
            target: found if isinstance(found, Trouble) else [_source(kind_of(target), one) for one in found]
            for target, found in answers.items()
        }


def _source(kind: str, found: Found) -> Source:
    facts = {"name": storable(found.name), "url": found.url, "is_private": found.is_private}
    source = Source.objects.get_or_create(kind=kind, remote_id=found.remote_id, defaults=facts)[0]
    if source.is_private != found.is_private:  # its present privacy decides whether it may be a successor
        source.is_private = found.is_private
        source.save(update_fields=["is_private"])
    return source


def settle(brief_id: int, follows: Sequence[Follow], resolved: Resolved) -> None:
    """Give each follow its bookmarks, or a gap.

    A name keeps its source through a rename. Only once that is archived or gone does it move to a successor.
    """
    with locked(brief_id):
        current = Follow.objects.filter(pk__in=[follow.pk for follow in follows], active=True)
        sources, in_trouble = {}, set()
        for follow in current.select_related("source"):
            found = _meant(follow, resolved)
            if isinstance(found, Trouble):
                gaps.grow(follow, None, Gap.Kind.BEHIND if found.wait_until else Gap.Kind.UNREADABLE, found)
                in_trouble.add(follow)
                if follow.source:  # it is read for as long as no successor takes its place
                    sources[follow] = [follow.source]
            else:
                sources[follow] = found
        bookmarks.attach(brief_id, sources, clock.now())
        gaps.follows_resolved(sources.keys() - in_trouble)
        gaps.match_reviews_to_follows(brief_id)  # a new spelling takes over the old one's gaps


def _meant(follow: Follow, resolved: Resolved) -> list[Source] | Trouble:
    if not follow.source:
        return resolved[follow.target]
    kept = [follow.source]
    found = resolved.get(follow.target, kept) if follow.source.ended else kept
    if isinstance(found, Trouble):  # mostly, nothing has taken the name
        return found if gaps.growing().filter(follow=follow, bookmark=None).exists() else kept
    if found != kept and (trouble := lacks_consent(follow, found[0].remote_id, is_private=found[0].is_private)):
        bookmarks.reserve(follow, found[0])
        return trouble
    return found


def lacks_consent(follow: Follow, remote_id: str, *, is_private: bool) -> Trouble | None:
    """A private successor has other members than the source that a person chose, so a person must name it."""
    kind = kind_of(follow.target)
    target = f"{kind}:{remote_id}"
    named = Q(target=target) | Q(source__kind=kind, source__remote_id=remote_id)
    if not is_private or Follow.objects.filter(named, job=follow.job_id, active=True).exists():
        return None
    cause = f"the name has passed to a private one, which is followed only if the brief names {target}"
    advice = f"put that in place of {follow.spelling}, with share_private = true if its text may be shown there"
    return Trouble(cause, advice, lasting=True)
