"""The menu on each line of a post: who may use it, and what the post shows afterwards."""

import logging
import re
from datetime import date, timedelta

from briefs import dismissals
from briefs.compose import rows
from briefs.connectors.slack import blocks
from briefs.connectors.slack.app import App
from briefs.connectors.slack.socket_mode import Press
from briefs.delivery import keys
from briefs.models import Dismissal, Post
from daybook.models import Envelope
from daybook.slack_app import envelopes
from daybook.web.accounts import newcomers
from ledger import clock
from ledger.errors import Refused, Trouble
from ledger.models import Actor, Door
from ledger.transactions import writing

logger = logging.getLogger(__name__)

SHOW_AGAIN = timedelta(seconds=15)  # if Slack failed, or the node died
_VALUE = re.compile(rf"({'|'.join([*blocks.CHOICES, blocks.UNDO])}):([0-9]{{1,15}})")
_KINDS = {"done": Dismissal.Kind.DONE, "not_useful": Dismissal.Kind.NOT_USEFUL}


def act(app: App, envelope: Envelope, press: Press) -> None:
    post = _post_of(press)
    if not post or not (value := _VALUE.fullmatch(press.value)):
        raise Refused("Daybook does not know that line.")
    member = newcomers.require_full_member(press.member)
    if not app.can_see(member.id, post.address):
        raise Refused("Only people who can see this post may use its menus.")
    choice, number = value[1], int(value[2])
    with envelopes.spending(envelope):
        by = Actor(newcomers.account_of(member, Door.SLACK), Door.SLACK)
        if choice == blocks.UNDO:
            dismissals.undo(post, number, by)
        else:
            until = _until(choice, envelope.received_at.astimezone(post.job.zone).date())
            kind = _KINDS.get(choice, Dismissal.Kind.SNOOZED)
            dismissals.dismiss(post, press.ts, number, kind, until, by, member.name)
    _show(app, post, press.ts)


def _post_of(press: Press) -> Post | None:
    """By its key, since Daybook never learnt the id of a post whose answer was lost."""
    if not (key := keys.parse(press.key)) or not press.channel:
        return None
    found = Post.objects.filter(job__slug=key.slug, key=press.key, address=press.channel).select_related("job").last()
    is_another_post = Post.objects.filter(job__slug=key.slug, address=press.channel, remote_id=press.ts)
    return None if not found or (found.remote_id != press.ts and is_another_post.exists()) else found


def _until(choice: str, today: date) -> date | None:
    return {"tomorrow": today + timedelta(days=1), "next_week": today + timedelta(days=7 - today.weekday())}.get(choice)


def show_due(app: App) -> None:
    due = Dismissal.objects.filter(show_at__lte=clock.now(), post__isnull=False)
    for post_id, ts in set(due.values_list("post", "remote_id")):
        _show(app, Post.objects.get(pk=post_id or 0), ts)


def _show(app: App, post: Post, ts: str) -> None:
    """Draw one copy of a post again. If it changes meanwhile, another node's drawing may have landed before ours."""
    waiting, again = post.dismissals.filter(remote_id=ts), clock.now() + SHOW_AGAIN
    with writing():
        if not waiting.filter(show_at__lte=clock.now()).update(show_at=again):
            return
    drawn = None
    try:
        while post.rows and (marks := _marks(post)) != drawn:
            app.update(post.address, ts, blocks.payload(rows.load(post.rows), post.key, marks))
            drawn = marks
    except Trouble as trouble:
        logger.warning("The post %s does not show its latest marks: %s", post.key, trouble)
        if not trouble.lasting:
            return
    with writing():
        waiting.filter(show_at=again).update(show_at=None)


def _marks(post: Post) -> dict[int, blocks.Mark]:
    standing = post.dismissals.filter(undone_at=None)
    return {one.line: blocks.Mark(one.pk, dismissals.in_words(one)) for one in standing}
