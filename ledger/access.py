"""Who may see and decide what. Viewers look, members decide, both per team; admins do everything.

A job with an owner has no team. Its owner stands in for the members.
"""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from ledger.errors import Refused
from ledger.models import Actor, Job, Membership

LONGEST_REASON = 2000


def visible[J: Job](jobs: QuerySet[J], user: User) -> QuerySet[J]:
    if user.is_superuser:
        return jobs
    return jobs.filter(Q(team__in=Membership.objects.filter(user=user).values("team")) | Q(owner=user))


def decidable[J: Job](jobs: QuerySet[J], user: User) -> QuerySet[J]:
    if user.is_superuser:
        return jobs
    teams = Membership.objects.filter(user=user, role=Membership.Role.MEMBER).values("team")
    return jobs.filter(Q(team__in=teams) | Q(owner=user))


def deciders(job: Job) -> QuerySet[User]:
    members = Membership.objects.filter(team=job.team_id or 0, role=Membership.Role.MEMBER)
    answerable = Q(pk=job.owner_id) if job.owner_id else Q(pk__in=members.values("user"))
    return User.objects.filter(Q(is_superuser=True) | answerable, is_active=True)


def may_decide(user: User, job: Job) -> bool:
    return deciders(job).filter(pk=user.pk).exists()


def require_member(by: Actor, job: Job) -> User:
    if not by.user or not may_decide(by.user, job):
        who = "its owner" if job.owner_id else f"a member of the team {job.team}"
        raise Refused(f"Only {who} or an admin may do this, and {by} is neither.")
    return by.user


def require_admin(by: Actor) -> User:
    if not by.user or not (by.user.is_active and by.user.is_superuser):
        raise Refused(f"Only an admin may do this, and {by} is not one.")
    return by.user


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise Refused("Give a reason: it is kept with the decision.")
    if len(reason) > LONGEST_REASON:
        raise Refused(f"The reason has {len(reason):,} characters; the most is {LONGEST_REASON:,}.")
