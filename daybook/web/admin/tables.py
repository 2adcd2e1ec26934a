"""The ledger and the reviews, to read. Newest first, and only by ways that an index serves."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from briefs import models as briefs
from daybook.web.admin.base import ForAdmins
from daybook.web.paging import are_few, ids, narrowed, sorted_apart
from ledger import models as ledger
from ledger.items import storable
from reconciliation import models as reconciliation


@dataclass(frozen=True)
class Table:
    columns: str
    joins: str = ""  # all that its columns print, or each row would cost a query
    found_by: str = ""
    filters: str = ""


JOB, SOURCE = "job__slug", "source__name"
TABLES: dict[type[Model], Table] = {
    ledger.Job: Table("slug kind team schedule timezone paused archived", "team", "slug", "paused archived"),
    briefs.Brief: Table("slug team schedule timezone destination paused archived", "team", "slug", "paused archived"),
    briefs.Fault: Table("job step cause", "job", JOB),
    briefs.Post: Table("key edition part state", "edition", JOB),
    briefs.Consultation: Table("run model calls tokens_in tokens_out trouble", "run"),
    briefs.Advice: Table("brief source topic line urgency at", "brief source", "brief__slug"),
    briefs.EarlyLook: Table("brief slot due_at is_vouched_for", "brief"),
    briefs.Inbox: Table("user target", "user"),
    ledger.Follow: Table("job spelling include active start", "job", JOB),
    ledger.Source: Table("name kind cursor read_at error", found_by="name"),
    ledger.Read: Table("source purpose since until finished_at", "source", SOURCE),
    ledger.Loss: Table("source start end cause", "source", SOURCE),
    ledger.Item: Table("source remote_id at is_open is_erased", "source"),
    ledger.Name: Table("kind remote_id name fetched_at"),
    ledger.Throttle: Table("scope until pace"),
    ledger.Entry: Table("bookmark item state reason created_at", "bookmark__job bookmark__source item"),
    ledger.Gap: Table("job follow cursor kind start end state", "job follow cursor", JOB, "state"),
    ledger.Cursor: Table("job name position", "job", JOB),
    ledger.Block: Table("job cursor state started_at", "job cursor", JOB),
    ledger.Pin: Table("cursor effect gap position", "cursor effect gap"),
    ledger.Run: Table("job slot state note created_at", "job", JOB),
    briefs.Edition: Table("brief state created_at", "brief", "brief__slug", "state"),
    ledger.Effect: Table("key state evidence confirmed_at", found_by=JOB, filters="state"),
    ledger.Attempt: Table("effect outcome is_retry started_at detail", "effect"),
    ledger.Copy: Table("effect remote_id seen_at deleted_at", "effect"),
    ledger.Event: Table("at actor door job subject_type action", "job", JOB),
    reconciliation.Review: Table("job kind cause opened_at resolution", "job", JOB, "kind resolution"),
    reconciliation.RetryRequest: Table("review requested_by fold state expires_at", "review requested_by"),
    reconciliation.Vote: Table("request user approves at", "request user"),
}


class StateFilter(admin.ChoicesFieldListFilter):
    """Nearly every row is in one state, and then its index is the slow way."""

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any] | None:
        if self.lookup_val and set(self.lookup_val) <= set(dict(self.field.flatchoices)):
            return narrowed(queryset, Q(state__in=self.lookup_val))
        return super().queryset(request, queryset)


class ReadOnly(ForAdmins):
    ordering = ["-pk"]
    search_fields = ["id"]
    sortable_by = ()

    def __init__(self, model: type[Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        self.table = TABLES[model]

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        named = {"slug": "a brief's or a job's slug", "name": "a source's name"}.get(
            self.table.found_by.rpartition("__")[2]
        )
        listing = super().get_changelist_instance(request)
        listing.search_help_text = f"An id, or {named} in full." if named else "An id."
        return listing

    def get_list_display(self, request: HttpRequest) -> Any:
        return ["id", *self.table.columns.split()]

    def get_list_filter(self, request: HttpRequest) -> Any:
        return [(name, StateFilter) if name == "state" else name for name in self.table.filters.split()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        # Joins would tempt the planner to sort the whole table; these fetch only what one page shows.
        return super().get_queryset(request).prefetch_related(*self.table.joins.split())

    def get_list_select_related(self, request: HttpRequest) -> Any:
        return ()

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not (typed := storable(search_term).strip()):
            return queryset, False
        if wanted := ids([typed]):
            return queryset.filter(pk__in=wanted), False
        found_by = self.table.found_by
        if not found_by:
            return queryset.none(), False
        found = queryset.filter(**{found_by: typed.lower() if found_by.endswith("slug") else typed})
        return sorted_apart(found) if are_few(found) else found, False
