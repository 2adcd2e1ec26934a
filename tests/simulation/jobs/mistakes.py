"""Mistakes planted from outside, each with a story in which the judge must object to it."""

import json

from daybook.jobs import operations
from ledger import cursors
from ledger.errors import Trouble
from reconciliation import approvals, attempts, blocks, offers, reviews
from reconciliation.destination import NotApplied, Sent, Unknown
from tests.simulation.jobs.judge import WINDOW
from tests.simulation.tap import Crash


def answer_is_lost(stage):
    stage.fates["invoice/1"] = "answer lost"
    stage.run()


def request_is_lost(stage):
    stage.fates["invoice/1"] = "request lost"
    stage.run()


def mailer_dies_after_a_mail(stage):
    def die(point):
        if point == "response":
            raise Crash

    stage.listener = die
    stage.run()


def price_changes_after_an_approval(stage):
    answer_is_lost(stage)
    [review] = stage.reviews()
    stage.retry(review)
    stage.approve(review)
    stage.prices[1] = 20


def honoured_key_is_forgotten(stage):
    stage.fates["invoice/3"] = "answer lost"
    stage.run()
    stage.wait(WINDOW)


def shop_is_down(stage):
    stage.is_shop_down = lambda: True
    stage.run()
    stage.judge.check_gap("orders")


def orders_are_discarded(stage):
    stage.discarded = 2


def _take_doubt_for(outcome, patch):
    read = operations._as_outcome
    patch.setattr(operations, "_as_outcome", lambda call: outcome if call.outcome == "unknown" else read(call))


def timeout_taken_for_not_sent(patch):
    _take_doubt_for(NotApplied(Trouble("it timed out")), patch)


def timeout_taken_for_sent(patch):
    _take_doubt_for(Sent(""), patch)


def interrupted_step_is_run_again(patch):
    finish, failed = attempts.finish, NotApplied(Trouble("it was interrupted"))
    patch.setattr(attempts, "finish", lambda attempt, end: finish(attempt, failed if isinstance(end, Unknown) else end))


def bookmark_follows_the_cursor(patch):
    patch.setattr(cursors, "pin", lambda effect, block: None)


def doubt_opens_no_review(patch):
    patch.setattr(reviews, "open_for_effect", lambda kind, effect, cause: None)


def approval_covers_any_payload(patch):
    patch.setattr(approvals, "stop_retry", lambda effect, cause: None)
    patch.setattr(approvals, "_digest", lambda effect: json.dumps(effect.key))


def key_is_honoured_for_ever(patch):
    patch.setattr(offers, "_is_honoured", lambda effect, offer: bool(offer.idempotent_for))


def error_taken_for_an_empty_read(patch):
    end = blocks.end
    patch.setattr(blocks, "end", lambda block, how, note: end(block, "whole", note))


def lost_span_is_passed_in_silence(patch):
    patch.setattr(blocks, "_lose", lambda block, resume_at, cause: None)


# Each with its story, and the words in which the judge must object.
MISTAKES = {
    timeout_taken_for_not_sent: (answer_is_lost, "Sent twice"),
    timeout_taken_for_sent: (request_is_lost, "Confirmed without evidence"),
    interrupted_step_is_run_again: (mailer_dies_after_a_mail, "Sent twice"),
    bookmark_follows_the_cursor: (request_is_lost, "Silently missed"),
    doubt_opens_no_review: (request_is_lost, "Hidden doubt"),
    approval_covers_any_payload: (price_changes_after_an_approval, "Sent twice"),
    key_is_honoured_for_ever: (honoured_key_is_forgotten, "Sent twice"),
    error_taken_for_an_empty_read: (shop_is_down, "A quiet day"),
    lost_span_is_passed_in_silence: (orders_are_discarded, "Silently missed"),
}
