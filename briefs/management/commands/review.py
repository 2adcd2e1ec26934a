from typing import Any

from django.core.management.base import CommandError, CommandParser

from briefs.connectors import Connectors
from briefs.management.base import WRONG_USAGE, DaybookCommand, add_decider, find_actor
from ledger.errors import Refused
from reconciliation import decisions
from reconciliation.models import Review

DECISIONS = ("confirm", "retry", "approve", "decline", "unrecoverable")
OPTIONS = {"link": "confirm", "delete_extra": "confirm", "fold": "retry"}


class Command(DaybookCommand):
    help = "Decide a review. What follows is done by the workers, or by the next `run`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("decision", type=str.lower, choices=DECISIONS)
        parser.add_argument("id", type=int, metavar="ID", help="the review's number, as `status` shows it")
        add_decider(parser)
        extra = parser.add_mutually_exclusive_group()
        extra.add_argument("--link", metavar="URL", help="confirm: the post, which is checked at the destination")
        extra.add_argument("--delete-extra", action="store_true", help="confirm: delete a duplicate's extra copy")
        extra.add_argument("--fold", action="store_true", help="retry: put its items in the next edition instead")

    def handle(self, *args: Any, **options: Any) -> None:
        for option, decision in OPTIONS.items():
            if options[option] not in (None, False) and options["decision"] != decision:
                raise CommandError(f"--{option.replace('_', '-')} goes with {decision}.", returncode=WRONG_USAGE)
        if not (review := Review.objects.filter(pk=options["id"]).first()):
            raise Refused(f"There is no review {options['id']}. `daybook status` lists the open ones.")
        by, reason = find_actor(options["person"]), options["reason"]
        match options["decision"]:
            case "confirm" if options["link"] is not None:
                self.say(decisions.confirm_by_link(review, by, reason, options["link"], Connectors().destination))
            case "confirm":
                self.say(decisions.confirm(review, by, reason, delete_extra=options["delete_extra"]))
            case "retry":
                self.say(decisions.retry(review, by, reason, fold=options["fold"]))
            case "unrecoverable":
                self.say(decisions.mark_unrecoverable(review, by, reason))
            case vote:
                self.say(decisions.vote(review, by, reason, approves=vote == "approve"))
