"""People and teams. The forms only gather: each change is made, and recorded, by `accounts.people`."""

from contextlib import nullcontext
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from briefs.config import values
from daybook.web.accounts import links, people
from daybook.web.admin.base import ForAdmins, actor
from ledger.errors import Refused
from ledger.models import Membership, Team


class Editable(ForAdmins):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        with people.changing() if request.method == "POST" else nullcontext():
            return super().changeform_view(request, *args, **kwargs)


class PersonForm(forms.ModelForm):  # type: ignore[type-arg]  # generic only in the stubs
    # With hidden initials, a form left open changes only what was changed in it, and so reactivates nobody.
    email = forms.EmailField(required=False, max_length=254, show_hidden_initial=True, help_text="For alerts.")
    slack_id = forms.CharField(
        label="Slack member id",
        required=False,
        max_length=200,
        show_hidden_initial=True,
        help_text="Such as U0456789123. They can then read the private text in the briefs sent to that member.",
    )
    is_superuser = forms.BooleanField(
        label="Admin",
        required=False,
        show_hidden_initial=True,
        help_text="Sees and decides for every team, edits briefs and people, and moves bookmarks.",
    )
    is_active = forms.BooleanField(
        label="Active",
        required=False,
        initial=True,
        show_hidden_initial=True,
        help_text="Clear this when they leave. They are signed out and their pending approvals stop counting; "
        "what they decided keeps their name.",
    )

    class Meta:
        model = User
        fields = ["username", "email", "is_superuser", "is_active"]
        labels = {"username": "Name"}
        help_texts = {"username": "They sign in with it, and their decisions carry it, so it never changes."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["slack_id"] = people.slack_id(self.instance)

    def clean_slack_id(self) -> str:
        typed: str = self.cleaned_data["slack_id"]
        try:
            return people.free_slack_id(typed, self.instance) if typed and "slack_id" in self.changed_data else typed
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from refusal

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if namesake := people.find(name):
            raise forms.ValidationError(f"There is already a person called {namesake}.")
        return name


class RolesFormSet(forms.BaseInlineFormSet):  # type: ignore[type-arg]
    """A row counts as changed only if it differs from what the page showed, whatever is stored by now."""

    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        if index is not None and index < self.initial_form_count():
            form.fields["team"].show_hidden_initial = form.fields["role"].show_hidden_initial = True
            # The row may have been deleted since, which Django's own field would refuse with no visible error.
            form.fields["id"] = forms.IntegerField(widget=forms.HiddenInput, initial=form.instance.pk)

    def clean(self) -> None:
        super().clean()
        if any(_is_edited(form) and not form.instance.pk for form in self.initial_forms):
            raise forms.ValidationError("Somebody has taken them out of a team that you changed. Open the page again.")


def _is_edited(form: Any) -> bool:
    return bool({"team", "role"} & set(form.changed_data)) and "DELETE" not in form.changed_data


class Roles(admin.TabularInline):  # type: ignore[type-arg]
    model = Membership
    formset = RolesFormSet
    extra = 1
    verbose_name = "team"
    verbose_name_plural = "Teams: viewers look; members also decide, approve, run and pause"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        return Membership.objects.select_related("user", "team")

    def formfield_for_foreignkey(self, *args: Any, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_foreignkey(*args, **kwargs)
        field.choices = list(field.choices)  # once, and not again for each row
        return field


class PersonAdmin(Editable):
    change_form_template = "admin/person.html"
    form = PersonForm
    inlines = [Roles]
    list_display = ["username", "standing", "teams", "email", "last_login"]
    list_filter = ["is_active"]
    list_title = "People"
    ordering = ["username"]
    search_fields = ["username", "email"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.prefetch_related(Prefetch("memberships", Membership.objects.select_related("team")))

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj == request.user:  # so that an admin always remains
            return ["username", "email", "slack_id"]
        return ["username", "email", "slack_id", "is_superuser", *["is_active"] * bool(obj)]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["username"] if obj else []

    def standing(self, person: User) -> str:
        if not person.is_active:
            return "Deactivated"
        return ("Admin" if person.is_superuser else "Active") + ", no password yet" * (not person.has_usable_password())

    def teams(self, person: User) -> str:
        return ", ".join(sorted(f"{role.team} ({role.role})" for role in person.memberships.all()))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        by, typed = actor(request), form.cleaned_data
        if not change:
            obj.pk = people.add(obj.username, by, email=typed["email"]).pk
            obj.refresh_from_db()
        changed = set(form.changed_data) & set(self.get_fields(request, obj if change else None))
        if "email" in changed:
            people.set_email(obj, typed["email"], by)
        if "slack_id" in changed:
            people.set_slack_id(obj, typed["slack_id"], by)
        if "is_superuser" in changed:
            people.set_admin(obj, typed["is_superuser"], by)
        if "is_active" in changed:
            people.set_active(obj, typed["is_active"], by)

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        formset.save(commit=False)  # only sorts the rows into new, changed and deleted
        person, by = form.instance, actor(request)
        moved = [role for role, fields in formset.changed_objects if "team" in fields]
        for old in person.memberships.filter(pk__in=[role.pk for role in [*formset.deleted_objects, *moved]]):
            people.leave(person, old.team, by)
        for role in [*formset.new_objects, *(role for role, _ in formset.changed_objects)]:
            people.set_role(person, role.team, role.role, by)

    def response_add(self, request: HttpRequest, obj: User, post_url_continue: str | None = None) -> HttpResponse:
        return self._give_link(request, obj)

    def response_change(self, request: HttpRequest, obj: User) -> HttpResponse:
        obj.refresh_from_db()
        if "_password_link" in request.POST and obj.is_active:
            people.record(obj, "link_made", actor(request))
            return self._give_link(request, obj)
        return super().response_change(request, obj)

    def _give_link(self, request: HttpRequest, person: User) -> HttpResponse:
        link = request.build_absolute_uri(links.password_link(person))
        advice = "Saved. Send {} this link to set a password. It works once, for {} days: <code>{}</code>"
        self.message_user(request, format_html(advice, person, links.lifetime().days, link))
        return redirect("admin:auth_user_change", person.pk)


class TeamForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Team
        fields = ["slug"]
        help_texts = {"slug": "Brief files name the team by this, so it never changes."}

    def clean_slug(self) -> str:
        try:
            return values.slug(self.cleaned_data["slug"])
        except ValueError as error:
            raise forms.ValidationError(f"For the slug, {error}.") from error


class TeamAdmin(Editable):
    form = TeamForm
    list_display = ["slug", "members", "viewers", "its_jobs"]
    search_fields = ["slug"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        active = Membership.objects.filter(user__is_active=True).select_related("user").order_by("user__username")
        return Team.objects.prefetch_related(Prefetch("memberships", active), "jobs")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.list_display if obj else []

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # who is in it is changed on each person's page

    def members(self, team: Team) -> str:
        return _people_of(team, Membership.Role.MEMBER)

    def viewers(self, team: Team) -> str:
        return _people_of(team, Membership.Role.VIEWER)

    @admin.display(description="briefs and jobs")
    def its_jobs(self, team: Team) -> str:
        return _links([(reverse(job.kind, args=[job.slug]), job) for job in team.jobs.all()])

    def save_model(self, request: HttpRequest, obj: Team, form: Any, change: bool) -> None:
        obj.pk = people.team_called(obj.slug, actor(request)).pk


def _people_of(team: Team, role: str) -> str:
    found = [one.user for one in team.memberships.all() if one.role == role]
    return _links([(reverse("admin:auth_user_change", args=[person.pk]), person) for person in found])


def _links(pairs: list[tuple[str, object]]) -> str:
    return format_html_join(", ", '<a href="{}">{}</a>', pairs) or "None"
