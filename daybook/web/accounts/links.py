"""Links that work once. Each is signed over the state that using it changes, so none is stored."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core import signing
from django.urls import reverse
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from daybook.web.accounts import people
from ledger.models import Event

SLACK_LINK_LIFETIME = timedelta(minutes=15)


class PasswordTokens(PasswordResetTokenGenerator):
    """Also signed over the person's reactivations, so that a link from before they left stays dead."""

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        returns = Event.objects.filter(subject_type="user", subject_id=user.pk, action="reactivated").count()
        return super()._make_hash_value(user, timestamp) + "+" * returns


password_tokens = PasswordTokens()


def lifetime() -> timedelta:
    return timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT)


def password_link(person: User) -> str:
    """The path at which this person sets a password."""
    who = urlsafe_base64_encode(force_bytes(person.pk))
    return reverse("set_password", args=[who, password_tokens.make_token(person)])


def first_admin_link() -> str | None:
    """The path at which the first admin is made, while there is none."""
    return None if people.admins().exists() else reverse("first_admin", args=[_signer().sign("admin")])


def admits_first_admin(token: str) -> bool:
    try:
        _signer().unsign(token, max_age=lifetime())
    except signing.BadSignature:
        return False
    return not people.admins().exists()


def _signer() -> signing.TimestampSigner:
    # Salted with how many admins were ever made, so that a spent link stays spent if they all leave.
    made = Event.objects.filter(subject_type="user", action=people.MADE_ADMIN).count()
    return signing.TimestampSigner(sep=".", salt=f"{__name__}.{made}")


def slack_link(member_id: str) -> str:
    """The path at which whoever is signed in takes this Slack id. Show it to that member alone, in Slack."""
    return reverse("connect_slack", args=[_slack_signer(member_id).sign(member_id)])


def member_of_slack_link(token: str) -> str | None:
    """None if the link is spent, too old or not ours."""
    member_id = token.partition(".")[0]
    try:
        return _slack_signer(member_id).unsign(token, max_age=SLACK_LINK_LIFETIME) if member_id.isalnum() else None
    except signing.BadSignature:
        return None


def _slack_signer(member_id: str) -> signing.TimestampSigner:
    given = Event.objects.filter(subject_type="user", action="slack_id_given", detail__slack_id=member_id).count()
    return signing.TimestampSigner(sep=".", salt=f"{__name__}.slack.{given}")
