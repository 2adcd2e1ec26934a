from ledger.models.bookmarks import Bookmark, Entry, Gap
from ledger.models.cursors import Block, Cursor, Pin
from ledger.models.effects import WAITS_FOR_PARENT, Attempt, Copy, Effect, Run
from ledger.models.events import MACHINE, Actor, Door, Event
from ledger.models.jobs import Follow, Job, Membership, Team
from ledger.models.sources import Item, Loss, Name, Read, Source, Throttle

__all__ = [
    "MACHINE",
    "WAITS_FOR_PARENT",
    "Actor",
    "Attempt",
    "Block",
    "Bookmark",
    "Copy",
    "Cursor",
    "Door",
    "Effect",
    "Entry",
    "Event",
    "Follow",
    "Gap",
    "Item",
    "Job",
    "Loss",
    "Membership",
    "Name",
    "Pin",
    "Read",
    "Run",
    "Source",
    "Team",
    "Throttle",
]
