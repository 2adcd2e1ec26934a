from ledger.models.briefs import Brief, Follow, Inbox, Membership, Team
from ledger.models.coverage import Bookmark, Entry, Gap
from ledger.models.delivery import Attempt, Copy, Edition, Effect, Fault, Run
from ledger.models.events import MACHINE, Actor, Door, Event
from ledger.models.sources import Item, Loss, Name, Read, Source, Throttle

__all__ = [
    "MACHINE",
    "Actor",
    "Attempt",
    "Bookmark",
    "Brief",
    "Copy",
    "Door",
    "Edition",
    "Effect",
    "Entry",
    "Event",
    "Fault",
    "Follow",
    "Gap",
    "Inbox",
    "Item",
    "Loss",
    "Membership",
    "Name",
    "Read",
    "Run",
    "Source",
    "Team",
    "Throttle",
]
