from contextlib import suppress
from typing import Any

from django.core.management.base import CommandParser

from briefs.compose.text import counted
from briefs.config import spelling, values
from briefs.connectors import Connectors
from briefs.models import Brief
from daybook.management.base import DaybookCommand, add_decider, find_actor, find_job
from daybook.reports import positions
from daybook.reports.times import instant, local
from ledger import access
from ledger.errors import Refused
from ledger.items import storable
from ledger.models import Actor, Bookmark, Job
from reconciliation import bookmark_moves, cursor_moves


class Command(DaybookCommand):
    help = "Preview a move of a brief's or a job's bookmark in one source, and make it with --yes. For admins."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("source", metavar="SOURCE", help="its name, or any spelling that a brief file takes")
        parser.add_argument(
            "--to",
            required=True,
            metavar="PLACE",
            help="a brief: an ISO 8601 time, in its zone if it has no offset; a job: a position, as JSON",
        )
        add_decider(parser)
        parser.add_argument(
            "--seen", metavar="TOKEN", help="from `status` or the preview; refuse if it has moved since"
        )
        parser.add_argument("--yes", action="store_true", help="make the move")

    def handle(self, *args: Any, **options: Any) -> None:
        job, by = find_job(options["slug"]), find_actor(options["person"])
        access.require_admin(by)
        access.require_reason(options["reason"])
        token = self._of_job(job, by, options) if job.kind == Job.PLAIN else self._of_brief(job.brief, by, options)
        not_yet = f"Nothing has changed yet. Add --yes to make the move, and --seen {token} to make only this one."
        self.say("Moved." if options["yes"] else not_yet)

    def _of_job(self, job: Job, by: Actor, options: dict[str, Any]) -> str:
        if not (cursor := job.cursors.filter(name=storable(options["source"])).first()):
            names = ", ".join(job.cursors.values_list("name", flat=True)) or "none yet"
            raise Refused(f"{options['source']} is not a source of {job}. It has bookmarks in: {names}.")
        plan = cursor_moves.preview(cursor, positions.typed(options["to"], cursor), options["seen"])
        if options["yes"]:
            plan = cursor_moves.move(cursor, plan.to, plan.token, by, options["reason"])
        self.say(
            f"{cursor} in {job}: from {positions.shown(plan.was)} to {positions.shown(plan.to)}.",
            *positions.consequences(plan),
        )
        return plan.token

    def _of_brief(self, brief: Brief, by: Actor, options: dict[str, Any]) -> str:
        mark = _find_bookmark(brief, options["source"])
        plan = bookmark_moves.preview(mark, instant(options["to"], brief.zone), options["seen"])
        if options["yes"]:
            plan = bookmark_moves.move(mark, plan.to, plan.was, by, options["reason"])
        span = f"from {local(plan.was, brief.zone)} to {local(plan.to, brief.zone)}"
        self.say(f"{mark}: {'back' if plan.is_back else 'forward'} {span}.")
        stored = counted(plan.stored, "item")
        if plan.is_back:
            self.say(f"The span is read again: {stored} stored so far, of which {plan.reported:,} stay reported.")
        else:
            debts = f"{counted(plan.owed, 'owed entry', 'owed entries')} and {counted(plan.gaps, 'open gap')}"
            self.say(f"The span is written off in {by}'s name: {stored} stored so far, {debts}.")
        return plan.token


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
