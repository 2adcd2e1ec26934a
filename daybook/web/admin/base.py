from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils.functional import cached_property

from daybook.web import permissions
from ledger.models import Actor, Door

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
    AnyPaginator = Paginator[Any]
else:
    ModelAdmin, AnyPaginator = admin.ModelAdmin, Paginator

MOST_COUNTED = 1000


class CappedPaginator(AnyPaginator):
    """Stops counting early, so that a list takes as long at a million rows as at a thousand."""

    object_list: Any

    @cached_property
    def count(self) -> int:
        return int(self.object_list.order_by().values("pk")[:MOST_COUNTED].count())

    @property
    def is_capped(self) -> bool:
        return self.count == MOST_COUNTED


class ForAdmins(ModelAdmin):
    """Django's own permissions play no part: being an admin is all or nothing."""

    actions = None
    change_list_template = "admin/list.html"
    list_max_show_all = 0
    list_per_page = 50
    list_title = ""
    paginator = CappedPaginator
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        title = self.list_title or str(self.opts.verbose_name_plural).capitalize()
        return super().changelist_view(request, {"title": title})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def actor(request: HttpRequest) -> Actor:
    return Actor(permissions.person(request), Door.ADMIN)
