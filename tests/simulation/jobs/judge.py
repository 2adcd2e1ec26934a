"""Judges a job by what its mail server received, and by the world's own record of what people decided."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from daybook.reports.verify import verify
from ledger import cursors
from ledger.models import Cursor, Effect, Gap
from reconciliation.models import Review
from tests.simulation.record import Broken

WINDOW = 6 * 3600  # seconds for which the mail server honours a key, where it does


def order_of(key):
    return int(key.removeprefix("invoice/"))


@dataclass
class Request:
    at: float
    price: int
    is_approved: bool = False  # it used an approval
    was_applied: bool = False
    has_failed: bool = False  # the mailer was told that it certainly had


class Judge:
    def __init__(self, stage):
        self.stage, self.requests, self.approvals = stage, defaultdict(list), Counter()
        self.vouched_for, self.objections = set(), []  # orders that a person confirmed or gave up

    def requested(self, key, price, is_honoured):
        """An objection is kept for later, since the library would take it for the mail server's error."""
        request = Request(self.stage.time, price)
        doubtful = [earlier for earlier in self.requests[key] if not earlier.has_failed]
        if doubtful and not (is_honoured and request.at < doubtful[0].at + WINDOW):
            request.is_approved = True
            if (
                sum(earlier.is_approved and earlier.price == price for earlier in doubtful)
                >= self.approvals[key, price]
            ):
                self.objections.append(f"Sent twice: {key}, with no approval of that payload.")
        self.requests[key].append(request)
        return request

    def has_arrived(self, key):
        return any(request.was_applied for request in self.requests.get(key, ()))

    def approved(self, key, price):
        self.approvals[key, price] += 1

    def answered_for(self, review):
        if review.effect:
            self.vouched_for.add(order_of(review.effect.key))
        elif review.gap.kind == Gap.Kind.LOST:
            self.vouched_for.update(range(json.loads(review.gap.after) + 1, json.loads(review.gap.resume_at) + 1))

    def was_told(self, effect):
        """Of what the library returned, or of a row of the ledger."""
        has_evidence = self.has_arrived(effect.key)
        has_word = effect.evidence == "attested" and order_of(effect.key) in self.vouched_for
        if effect.state == "confirmed" and not (has_evidence or has_word):
            self.objections.append(f"Confirmed without evidence: {effect.key}.")

    def owed(self, through):
        dealt_with = self.vouched_for | self.stage.free
        return [n for n in range(1, through + 1) if n not in dealt_with and not self.has_arrived(f"invoice/{n}")]

    def bookmarks(self):
        return {cursor.name: json.loads(cursors.bookmark(cursor)) for cursor in Cursor.objects.all()}

    def check(self):
        """What must hold at every moment."""
        for effect in Effect.objects.filter(state="confirmed").only("key", "state", "evidence"):
            self.was_told(effect)
        if self.objections:
            raise Broken(self.objections[0])
        for source, bookmark in self.bookmarks().items():
            if owed := self.owed(bookmark):
                raise Broken(f"Silently missed: the bookmark of {source} is {bookmark}, past orders {owed}.")

    def check_gap(self, source):
        """After a read that failed."""
        if not Review.objects.open().filter(gap__cursor__name=source, gap__kind=Gap.Kind.UNREADABLE).exists():
            raise Broken(f"A quiet day: {source} could not be read, and no review says so.")

    def check_nothing_waits_unseen(self):
        """After calm runs. Three doubts may hold the rest back, and a lost span's review speaks for its orders."""
        reviews = self.stage.reviews()
        if sum(review.kind == Review.Kind.UNCERTAIN for review in reviews) >= 3:
            return
        named = {order_of(review.effect.key) for review in reviews if review.effect}
        lost = self.stage.discarded if any(review.gap for review in reviews) else 0
        if unseen := [order for order in self.owed(self.stage.newest) if order not in named and order > lost]:
            raise Broken(f"Hidden doubt: orders {unseen} were not mailed, and no review names them.")

    def check_finished(self):
        newest, bookmarks, reviews = self.stage.newest, self.bookmarks(), self.stage.reviews()
        if reviews or self.owed(newest) or set(bookmarks.values()) != {newest}:
            raise Broken(f"Stuck: at {bookmarks} of {newest}, with {reviews} open and {self.owed(newest)} owed.")
        if self.stage.second_opinion and (failed := [result for result in verify() if result.examples]):
            raise Broken(f"`daybook verify` objects: {failed}")
