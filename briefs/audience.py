"""Who may have the text of a private source. Every such decision is made here."""

from briefs.connectors import Connectors
from ledger.errors import Trouble
from ledger.models import Bookmark, Brief

PRIVATE = Trouble(
    "it is private, and this brief goes to people who may not be in it",
    "set share_private = true on the source if its text may be shown there",
    lasting=True,
)


def is_restricted(bookmark: Bookmark) -> bool:
    """Whether the source is private and the brief does not share it. No network."""
    return bookmark.source.is_private and not bookmark.follow.share_private


def destination_trouble(bookmark: Bookmark, brief: Brief, connectors: Connectors) -> Trouble | None:
    """Why the source's text may not go to the brief's destination, or None if it may. It may ask the service."""
    if not is_restricted(bookmark):
        return None
    try:
        return None if connectors[bookmark.source.kind].may_show(bookmark.source, brief) else PRIVATE
    except Trouble as trouble:
        return trouble
