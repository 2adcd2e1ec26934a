"""Every change to a person or a team. People are deactivated, never deleted: decisions carry their names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from briefs import own
from briefs.config import values
from briefs.models import Inbox
from daybook.models import SELF_MADE
from ledger.errors import Refused
from ledger.models import Actor, Door, Event, Membership, Team
from ledger.transactions import writing

MADE_ADMIN = "made_admin"
SLACK = "slack:"
# How the name of a self-made account ends, but for a number.
BY_SLACK, BY_PROVIDER = f"{SELF_MADE}slack", f"{SELF_MADE}sso"


@contextmanager
def changing() -> Iterator[None]:
    """One change to people at a time. No constraint can say "one first admin", or "one name in any letter case"."""
    with writing():
        ContentType.objects.select_for_update().get(app_label="auth", model="user")
        yield


def admins() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def find(name: str) -> User | None:
    """In any letter case, as a phone's keyboard may type it."""
    name = User.normalize_username(name.strip())
    return User.objects.filter(username=name).first() or User.objects.filter(username__iexact=name).first()


def is_self_made(person: User) -> bool:
    return SELF_MADE in person.username


def has_role(person: User) -> bool:
    return person.is_superuser or person.memberships.exists()


def add(name: str, by: Actor | None, *, email: str = "", password: str | None = None) -> User:
    """With no password, nobody can sign in as them until they have used a link to set one.

    `by` is None for the first admin, who signs themselves up on the site.
    """
    person = User(username=User.normalize_username(name.strip()), email=email.strip())
    try:
        person.clean_fields(exclude=["password"])
    except ValidationError as error:
        if "username" in error.message_dict:
            raise Refused("A name has up to 150 letters, digits and @ . + - _, and no spaces.") from error
        raise Refused(f"{email} is not an email address.") from error
    if password is not None:
        try:
            validate_password(password, person)
        except ValidationError as error:
            raise Refused(f"Choose another password. {' '.join(error.messages)}") from error
    person.set_password(password)
    with changing():
        if namesake := find(person.username):
            raise Refused(f"There is already a person called {namesake}.")
        person.save()
        record(person, "added" if by else "signed_up", by or Actor(person, Door.WEB))
    return person


def set_admin(person: User, is_admin: bool, by: Actor) -> None:
    with changing():
        same = User.objects.filter(pk=person.pk, is_superuser=not is_admin)
        if same.update(is_superuser=is_admin, is_staff=is_admin):
            record(person, MADE_ADMIN if is_admin else "no_longer_admin", by)
    person.is_superuser = person.is_staff = is_admin


def set_active(person: User, is_active: bool, by: Actor) -> None:
    with changing():
        if User.objects.filter(pk=person.pk, is_active=not is_active).update(is_active=is_active):
            record(person, "reactivated" if is_active else "deactivated", by)
            if is_active:
                _end_sessions(person)
            else:
                own.stop(person, by)
    person.is_active = is_active


def _end_sessions(person: User) -> None:
    """Django only ignores an inactive person's sessions, and would honour them again on their return."""
    sessions = apps.get_model("sessions.Session").objects  # `daybook run` deactivates people without that app
    theirs = [one.pk for one in sessions.iterator() if one.get_decoded().get(SESSION_KEY) == str(person.pk)]
    sessions.filter(pk__in=theirs).delete()


def set_email(person: User, email: str, by: Actor) -> None:
    with changing():
        if User.objects.filter(pk=person.pk).exclude(email=email).update(email=email):
            record(person, "email_changed", by)


def slack_id(person: User) -> str:
    inbox = Inbox.objects.filter(user=person).first()
    return inbox.target.removeprefix(SLACK) if inbox else ""


def free_slack_id(typed: str, person: User) -> str:
    """The id in its one spelling, unless it is no member id or is another account's."""
    try:
        member_id = values.slack_person(typed)
    except ValueError as error:
        raise Refused(f"For the Slack id, {error}.") from error
    if (holder := _other_holder(member_id, person)) and not _gives_way(holder):
        raise Refused(f"{member_id} is the Slack id of {holder}. An admin can clear it there, under People.")
    return member_id


def _other_holder(member_id: str, person: User) -> User | None:
    return User.objects.filter(inbox__target=SLACK + member_id).exclude(pk=person.pk).first()


def _gives_way(holder: User) -> bool:
    """An account that was made for a Slack member, and given no role, only stands in for that member's real one."""
    return bool(re.search(rf"{BY_SLACK}\d*$", holder.username)) and not has_role(holder)


def set_slack_id(person: User, typed: str, by: Actor) -> None:
    """With it they read the private text in that member's direct messages, so it comes from an admin or from Slack."""
    with changing():
        member_id = typed and free_slack_id(typed, person)
        if member_id == slack_id(person):
            return
        own.stop(person, by)  # it goes to the former id
        Inbox.objects.filter(user=person).delete()
        if stand_in := _other_holder(member_id, person):
            own.hand_over(stand_in, person, by)
            set_slack_id(stand_in, "", by)
            set_active(stand_in, False, by)
        if member_id:
            Inbox.objects.create(user=person, target=SLACK + member_id)
        action = "slack_id_given" if member_id else "slack_id_cleared"
        Event.record(None, person, action, by, person=person.username, slack_id=member_id)


def team_called(slug: str, by: Actor) -> Team:
    with changing():
        team, is_new = Team.objects.get_or_create(slug=slug)
        if is_new:
            Event.record(None, team, "created", by, team=slug)
    return team


def set_role(person: User, team: Team, role: str, by: Actor) -> None:
    with changing():
        if not Membership.objects.filter(user=person, team=team, role=role).exists():
            Membership.objects.update_or_create(user=person, team=team, defaults={"role": role})
            Event.record(None, team, "joined", by, person=person.username, team=team.slug, role=role)


def leave(person: User, team: Team, by: Actor) -> None:
    with changing():
        if Membership.objects.filter(user=person, team=team).delete()[0]:
            Event.record(None, team, "left", by, person=person.username, team=team.slug)


def record(person: User, action: str, by: Actor) -> None:
    Event.record(None, person, action, by, person=person.username)
