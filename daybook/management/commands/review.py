from dataclasses import replace
from typing import Any

from django.core.management.base import CommandError, CommandParser

from briefs.connectors import Connectors
from daybook.management import status_text
from daybook.management.base import WRONG_USAGE, DaybookCommand, add_decider, find_actor
from daybook.reports.status import describe
from ledger.errors import Refused
from ledger.models import Actor
from reconciliation import decisions
from reconciliation.models import Review
from reconciliation.seen import Seen

DECISIONS = ("confirm", "retry", "approve", "decline", "unrecoverable")
OPTIONS = {"link": "confirm", "delete_extra": "confirm", "fold": "retry"}


class Command(DaybookCommand):
    help = "Decide a review. What follows is done by the workers or the next `run`, or by a job when it next runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("decision", type=str.lower, choices=DECISIONS)
        parser.add_argument("id", type=int, metavar="ID", help="the review's number, as `status` shows it")
        add_decider(parser)
        parser.add_argument("--seen", metavar="TOKEN", help="from `status`; refuse if the review has changed since")
        extra = parser.add_mutually_exclusive_group()
        extra.add_argument("--link", metavar="URL", help="confirm: the post, which is checked at the destination")
        extra.add_argument("--delete-extra", action="store_true", help="confirm: delete a duplicate's extra copy")
        extra.add_argument("--fold", action="store_true", help="retry: put its items in the next edition instead")

    def handle(self, *args: Any, **options: Any) -> None:
        for option, decision in OPTIONS.items():
            if options[option] not in (None, False) and options["decision"] != decision:
                raise CommandError(f"--{option.replace('_', '-')} goes with {decision}.", returncode=WRONG_USAGE)
        asked = Review.objects.filter(pk=options["id"])
        if not (review := asked.select_related("job").first()):
            raise Refused(f"There is no review {options['id']}. `daybook status` lists the open ones.")
        [shown] = describe(asked)
        seen = shown.seen if options["seen"] is None else options["seen"]  # so that what is printed is what is decided
        outcome = _decide(review, find_actor(options["person"]), seen, options)
        if shown.end:
            shown = replace(shown, end=Seen.parse(seen).gap_end)
        self.say(status_text.decided(shown, review.job.shown_zone), outcome)


def _decide(review: Review, by: Actor, seen: str, options: dict[str, Any]) -> str:
    reason = options["reason"]
    match options["decision"]:
        case "confirm" if options["link"] is not None:
            return decisions.confirm_by_link(review, by, reason, options["link"], Connectors().destination, seen=seen)
        case "confirm":
            return decisions.confirm(review, by, reason, delete_extra=options["delete_extra"], seen=seen)
        case "retry":
            return decisions.retry(review, by, reason, fold=options["fold"], seen=seen)
        case "unrecoverable":
            return decisions.mark_unrecoverable(review, by, reason, seen=seen)
        case vote:
            return decisions.vote(review, by, reason, approves=vote == "approve", seen=seen)
