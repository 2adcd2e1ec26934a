"""The classic mistakes, planted from outside. A simulation that missed one of them would prove nothing."""

from datetime import timedelta

from briefs import snoozes
from briefs.audience import Clearance
from briefs.connectors.slack.connector import Slack
from briefs.connectors.slack.destination import SlackDestination
from briefs.connectors.slack.reader import Scan
from briefs.delivery import permission
from briefs.network import deadlines
from briefs.pipeline.erased import Erased
from ledger import access, clock, entries, erasing, windows
from ledger.errors import Trouble
from ledger.models import Bookmark, Effect, Entry, Follow
from ledger.transactions import locked
from reconciliation import approvals, effects, sending
from reconciliation.destination import Unknown
from tests.simulation import traps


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
    look = sending._read_back

    def read_back(seen, *args):
        look(seen, *args)
        with locked(seen.job_id):
            for effect in Effect.objects.filter(pk=seen.pk, state="uncertain", trouble="the post was not found"):
                effects.move(effect, Effect.State.PENDING)

    patch.setattr(sending, "_read_back", read_back)


def self_approval(patch):
    def vote(request, by, reason, approves):
        request.votes.update_or_create(user=by.user, defaults={"approves": approves, "at": clock.now()})
        approvals._act_if_approved(request, by, reason)

    patch.setattr(approvals, "vote", vote)
    patch.setattr(approvals, "approvers", lambda request: access.deciders(request.effect.job))


def permission_frozen_with_the_text(patch):
    patch.setattr(permission.Permission, "objection", lambda permission, effect: "")
    patch.setattr(permission, "withdraw_after_edit", lambda brief, restricted: None)


def direct_message_to_anyone(patch):
    patch.setattr(Slack, "may_show", lambda connector, source, brief: brief.target.startswith("slack:U"))


def private_text_for_the_whole_team(patch):
    patch.setattr(Clearance, "_hidden", {})


def vanished_message_kept(patch):
    patch.setattr(Scan, "_vanished", lambda scan: [])


def deleted_message_reposted(patch):
    patch.setattr(permission, "_quotes_vanished", lambda effect: False)


def stopped_brief_keeps_its_text(patch):
    patch.setattr(windows, "live_bookmarks", Bookmark.objects.followed)


def erased_text_not_read_again(patch):
    patch.setattr(erasing, "read_again_for", lambda brief_ids: None)
    patch.setattr(Erased, "open_gap", lambda erased: None)


def alerts_reported_but_not_counted(patch):
    patch.setattr("briefs.connectors.slack.lines.counted", lambda count, noun: f"1 {noun}")


def snooze_that_never_ends(patch):
    patch.setattr(Entry, "is_asleep", lambda entry, now: entry.snoozed)


def snooze_that_hides_nothing(patch):
    patch.setattr(snoozes, "_record", lambda *args: None)


def name_stays_with_its_archived_channel(patch):
    patch.setattr(Follow, "needs_lookup", property(lambda follow: not follow.source))


def timeout_for_each_byte(patch):
    patch.setattr(deadlines, "seconds_left", lambda: deadlines.REQUEST_SECONDS)


# Each with a trap for it, and the words in which the judge must object.
MISTAKES = {
    lookback_of_24_hours: (traps.days_of_downtime, "Silently missed"),
    settling_on_read: (traps.rejected_post, "Silently missed"),
    blind_retry: (traps.hidden_post, "Posted twice"),
    error_taken_for_an_empty_read: (traps.shut_source, "A quiet day"),
    not_found_taken_for_not_posted: (traps.hidden_post, "Posted twice"),
    self_approval: (traps.repost_that_only_its_requester_approves, "Posted twice|Told twice"),
    permission_frozen_with_the_text: (traps.reader_leaves_before_a_repost, "Leaked"),
    direct_message_to_anyone: (traps.reader_leaves_before_a_repost, "Leaked"),
    private_text_for_the_whole_team: (traps.teammate_opens_a_direct_message, "Shown"),
    vanished_message_kept: (traps.message_deleted_before_a_repost, "Still stored|Still quoted"),
    deleted_message_reposted: (traps.message_deleted_before_a_repost, "Still quoted"),
    stopped_brief_keeps_its_text: (traps.pause_past_the_age_limit, "Kept too long"),
    erased_text_not_read_again: (traps.pause_past_the_age_limit, "Silently missed"),
    alerts_reported_but_not_counted: (traps.alerts, "Silently missed"),
    snooze_that_never_ends: (traps.question_snoozed_for_two_days, "Never woke"),
    snooze_that_hides_nothing: (traps.question_snoozed_for_two_days, "Not hidden"),
    name_stays_with_its_archived_channel: (traps.channel_made_anew, "Silently missed"),
    timeout_for_each_byte: (traps.answer_that_trickles, "Hung"),
}
