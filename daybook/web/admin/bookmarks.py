"""A bookmark is edited through the move form: a preview first, then the move that was previewed."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from daybook.reports.times import instant, local
from daybook.web.admin.base import ForAdmins, actor
from daybook.web.paging import ids
from ledger import access
from ledger.errors import Refused
from ledger.models import Actor, Bookmark
from reconciliation import bookmark_moves


class MoveForm(forms.Form):
    to = forms.CharField(label="Move to", max_length=64, widget=forms.TextInput({"autocomplete": "off"}))
    reason = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))
    # What the preview on the page was a preview of.
    shown_was = forms.DateTimeField(required=False)
    shown_to = forms.DateTimeField(required=False)


class BookmarkAdmin(ForAdmins):
    list_display = ["name", "job", "stands_at", "cursor"]
    list_title = "Bookmarks to move"
    ordering = ["job__slug", "source__name"]
    search_fields = ["job__slug", "source__name"]
    search_help_text = "Part of a brief's slug, of a source's name, or of both."
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Bookmark]:
        return Bookmark.objects.followed().with_time().select_related("job", "source")

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Bookmark | None:
        marks = Bookmark.objects.with_time().select_related("job", "source", "follow")
        return marks.filter(pk__in=ids([object_id])).first()

    @admin.display(description="source")
    def name(self, mark: Bookmark) -> str:
        return mark.source.name

    @admin.display(description="bookmark")
    def stands_at(self, mark: Bookmark) -> str:
        return local(mark.time, mark.job.shown_zone)

    def cursor(self, mark: Bookmark) -> str:
        return local(mark.source.cursor, mark.job.shown_zone)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if not (mark := self.get_object(request, object_id)):
            raise Http404
        zone, form = mark.job.zone, MoveForm(request.POST or None)
        plan = _preview(form, mark) if form.is_valid() else None
        if plan and "move" in request.POST:
            if _move(form, plan, actor(request)):
                way = "back" if plan.is_back else "forward"
                self.message_user(request, f"Moved {mark} {way} to {local(plan.to, zone)}.")
                return redirect(request.path)
            mark.time = plan.was
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": f"Move the bookmark of {mark}",
            "mark": mark,
            "is_followed": mark.follow.active and not mark.retired,
            "stands_at": self.stands_at(mark),
            "cursor": self.cursor(mark),
            "example": f"{mark.time.astimezone(zone):%Y-%m-%d %H:%M}",
            "form": form,
            "plan": plan,
            "plan_to": plan and local(plan.to, zone),
        }
        return render(request, "admin/move_bookmark.html", context)


def _preview(form: MoveForm, mark: Bookmark) -> bookmark_moves.Preview | None:
    try:
        return bookmark_moves.preview(mark, instant(form.cleaned_data["to"], mark.job.zone))
    except Refused as refusal:
        form.add_error("to", str(refusal))
        return None


def _move(form: MoveForm, plan: bookmark_moves.Preview, by: Actor) -> bool:
    typed = form.cleaned_data
    if plan.to != typed["shown_to"] or not typed["shown_was"]:
        form.add_error(None, "The time is not the one that was previewed, so nothing was moved. Here is its preview.")
        return False
    field: str | None = "reason"
    try:
        access.require_reason(typed["reason"])
        field = None
        bookmark_moves.move(plan.bookmark, plan.to, typed["shown_was"], by, typed["reason"])
    except Refused as refusal:
        form.add_error(field, str(refusal))
    return not form.errors
