from contextlib import suppress
from typing import Any

from django.core.management.base import CommandParser

from briefs.compose.text import counted
from briefs.config import spelling, values
from briefs.connectors import Connectors
from briefs.models import Brief
from daybook.management.base import DaybookCommand, add_decider, find_actor, find_brief
from daybook.reports.times import instant, local
from ledger import access
from ledger.errors import Refused
from ledger.models import Bookmark
from reconciliation import moves


class Command(DaybookCommand):
    help = "Preview a move of a brief's bookmark in one source, and make it with --yes. For admins."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("source", metavar="SOURCE", help="its name, or any spelling that a brief file takes")
        parser.add_argument("--to", required=True, metavar="TIME", help="ISO 8601; with no offset, in the brief's zone")
        add_decider(parser)
        parser.add_argument(
            "--seen", metavar="TOKEN", help="from `status` or the preview; refuse if it has moved since"
        )
        parser.add_argument("--yes", action="store_true", help="make the move")

    def handle(self, *args: Any, **options: Any) -> None:
        brief, by = find_brief(options["slug"]), find_actor(options["person"])
        access.require_admin(by)
        access.require_reason(options["reason"])
        mark = _find_bookmark(brief, options["source"])
        plan = moves.preview(mark, instant(options["to"], brief.zone), options["seen"])
        if options["yes"]:
            plan = moves.move(mark, plan.to, plan.was, by, options["reason"])
        span = f"from {local(plan.was, brief.zone)} to {local(plan.to, brief.zone)}"
        self.say(f"{mark}: {'back' if plan.is_back else 'forward'} {span}.")
        stored = counted(plan.stored, "item")
        if plan.is_back:
            self.say(f"The span is read again: {stored} stored so far, of which {plan.reported:,} stay reported.")
        else:
            debts = f"{counted(plan.owed, 'owed entry', 'owed entries')} and {counted(plan.gaps, 'open gap')}"
            self.say(f"The span is written off in {by}'s name: {stored} stored so far, {debts}.")
        not_yet = f"Nothing has changed yet. Add --yes to make the move, and --seen {plan.token} to make only this one."
        self.say("Moved." if options["yes"] else not_yet)


def _find_bookmark(brief: Brief, typed: str) -> Bookmark:
    wanted = {typed.strip().lower()}
    with suppress(ValueError):
        wanted.add(spelling.source(values.text(typed), Connectors()).lower())
    follows = [follow for follow in brief.follows.filter(active=True) if follow.target.lower() in wanted]
    meant = {follow.source_id for follow in follows}
    marks = list(brief.bookmarks.followed().select_related("source", "job"))
    found = [mark for mark in marks if mark.source_id in meant] or [mark for mark in marks if wanted & _names(mark)]
    if len(found) == 1:
        return found[0]
    if follows and not follows[0].resolved_at:
        raise Refused(f"{follows[0]} has no bookmark yet. It gets one when a run first finds it.")
    names = sorted(mark.source.name for mark in found or marks)
    hint = values.nearest(typed.rpartition(":")[2], names)
    raise Refused(f"{typed} is not one source of {brief}{hint}. It has bookmarks in: {', '.join(names) or 'none yet'}.")


def _names(mark: Bookmark) -> set[str]:
    source = mark.source
    bare = {source.name.lower(), source.name.lower().lstrip("#"), source.remote_id.lower()}
    return bare | {f"{source.kind}:{name}" for name in bare}
