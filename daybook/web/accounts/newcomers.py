"""Accounts that people make for themselves, by signing in or by using Daybook in Slack.

Such an account has no team and no role. It is found by the id that Slack or a provider vouches for, and never by a
name or an address. Its name holds a `~`, which no name that an admin gives can hold.
"""

import re
from collections.abc import Iterable
from itertools import count

from django.contrib.auth.models import User

from briefs import own
from briefs.connectors.slack.members import Member, Members
from briefs.models import Inbox
from daybook.models import Identity
from daybook.web.accounts import people
from ledger.errors import Refused
from ledger.models import MACHINE, Actor, Door, Event

DEACTIVATED = "Your Daybook account is deactivated. An admin can bring it back."
NOT_A_MEMBER = "Daybook is for full members of the Slack workspace, and not for guests or other organisations."


def require_full_member(member_id: str) -> Member:
    """Raises `Trouble` if Slack cannot say."""
    if not (member := Members().full_member(member_id)):
        raise Refused(NOT_A_MEMBER)
    return member


def account_for_member(member_id: str, door: Door) -> User:
    """The account of a full member, made if they have none. The id must come from Slack, never from typing."""
    return account_of(require_full_member(member_id), door)


def account_of(member: Member, door: Door) -> User:
    """The same, for someone whom Slack has just called a full member. No network."""
    with people.changing():
        if not (person := User.objects.filter(inbox__target=people.SLACK + member.id).first()):
            person = _add(member.name, people.BY_SLACK, "", "Slack", door)
            people.set_slack_id(person, member.id, Actor(person, door))
    return _active(person)


def account_for_identity(issuer: str, subject: str, name: str, email: str) -> User:
    """The account of someone whom a provider vouches for, made if they have none. The caller has admitted them."""
    with people.changing():
        if not (person := User.objects.filter(identities__issuer=issuer, identities__subject=subject).first()):
            person = _add(name, people.BY_PROVIDER, email, issuer, Door.WEB)
            Identity.objects.create(user=person, issuer=issuer, subject=subject)
    return _active(person)


def connect_slack(member: Member, by: Actor) -> None:
    """Give the person who acts a Slack id that Slack itself has shown to be theirs."""
    assert by.user
    with people.changing():
        if (current := people.slack_id(by.user)) and current != member.id:
            raise Refused("Your account is connected to another Slack member. An admin can clear that under People.")
        people.set_slack_id(by.user, member.id, by)


def connect_identity(issuer: str, subject: str, by: Actor) -> None:
    """Let the person who acts sign in through this provider too."""
    assert by.user
    with people.changing():
        identity, is_new = Identity.objects.get_or_create(issuer=issuer, subject=subject, defaults={"user": by.user})
        if identity.user != by.user:
            other = identity.user
            if not (people.is_self_made(other) and other.is_active) or people.has_role(other) or people.slack_id(other):
                raise Refused(f"That sign-in belongs to the account {other}.")
            people.set_active(other, False, by)  # they signed in once before connecting, and that account is empty
            Identity.objects.filter(pk=identity.pk).update(user=by.user)
        elif not is_new:
            return
        Event.record(None, by.user, "sign_in_connected", by, person=by.user.username, provider=issuer)


def retire(inboxes: Iterable[Inbox]) -> None:
    """Of these people, find who are full members no longer. Their briefs stop, and self-made accounts end."""
    known = {inbox.target.removeprefix(people.SLACK): inbox.user for inbox in inboxes}
    for member_id in Members().gone(known):
        with people.changing():
            if people.slack_id(person := known[member_id]) != member_id:  # it was corrected while Slack was asked
                continue
            people.record(person, "left_slack", MACHINE)
            own.stop(person, MACHINE)
            if people.is_self_made(person):
                people.set_active(person, False, MACHINE)


def _add(brought: str, suffix: str, email: str, provider: str, door: Door) -> User:
    stem = re.sub(r"[^\w.]+", "-", User.normalize_username(brought).lower()).strip("-.")[:60] or "someone"
    names = (f"{stem}{suffix}{number if number > 1 else ''}" for number in count(1))
    person = User.objects.create_user(next(name for name in names if not people.find(name)), email)
    Event.record(None, person, "came_in", Actor(person, door), person=person.username, provider=provider)
    return person


def _active(person: User) -> User:
    if not person.is_active:
        raise Refused(DEACTIVATED)
    return person
