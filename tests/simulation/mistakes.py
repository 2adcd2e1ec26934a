"""The classic mistakes, planted from outside. A simulation that missed one of them would prove nothing."""

from datetime import timedelta

from briefs.connectors.slack.destination import SlackDestination
from briefs.connectors.slack.reader import Scan
from ledger import access, clock, entries
from ledger.errors import Trouble
from ledger.models import Effect, Entry
from ledger.transactions import locked
from reconciliation import approvals, delivery, effects
from reconciliation.destination import Unknown


def lookback_of_24_hours(patch):
    patch.setattr(Scan, "bounds", property(lambda scan: (clock.now() - timedelta(days=1), scan.window.read.until)))


def settling_on_read(patch):
    def hold(effect, entry_ids):
        Entry.objects.filter(pk__in=entry_ids).update(state="reported", effect=effect, pin=None)
        return True

    patch.setattr(entries, "hold", hold)


def blind_retry(patch):
    once = SlackDestination.send

    def send(*args):
        return once(*args) if isinstance(outcome := once(*args), Unknown) else outcome

    patch.setattr(SlackDestination, "send", send)


def error_taken_for_an_empty_read(patch):
    careful = Scan.run

    def run(scan):
        try:
            careful(scan)
        except Trouble:
            scan.window.finish()

    patch.setattr(Scan, "run", run)


def not_found_taken_for_not_posted(patch):
    look = delivery._read_back

    def read_back(seen, *args):
        look(seen, *args)
        with locked(seen.job_id):
            for effect in Effect.objects.filter(pk=seen.pk, state="uncertain", trouble="the post was not found"):
                effects.move(effect, Effect.State.PENDING)

    patch.setattr(delivery, "_read_back", read_back)


def self_approval(patch):
    def vote(request, by, reason, approves):
        request.votes.update_or_create(user=by.user, defaults={"approves": approves, "at": clock.now()})
        approvals._act_if_approved(request, by, reason)

    patch.setattr(approvals, "vote", vote)
    patch.setattr(approvals, "approvers", lambda request: access.deciders(request.effect.job.brief))


# Each with the words in which the judge must object.
MISTAKES = {
    lookback_of_24_hours: "Silently missed",
    settling_on_read: "Silently missed",
    blind_retry: "Posted twice",
    error_taken_for_an_empty_read: "A quiet day",
    not_found_taken_for_not_posted: "Posted twice",
    self_approval: "Posted twice|Told twice",
}
