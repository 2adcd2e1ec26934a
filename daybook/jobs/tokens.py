"""The tokens with which a job reaches the HTTP API. Only a hash of each is stored."""

import hashlib
import secrets

from daybook.models import Token
from ledger import clock
from ledger.errors import Refused
from ledger.models import Actor, Event, Job
from ledger.transactions import writing

PREFIX = "daybook_token_"  # by which logs and secret scanners know one


def create(job: Job, by: Actor) -> str:
    """The token itself, which cannot be shown again."""
    if job.kind != Job.PLAIN:
        raise Refused(f"{job} is a {job.kind}, which Daybook runs itself. Tokens are for a [[job]].")
    if job.archived:
        raise Refused(f"{job} is archived. Apply a file that has it, to bring it back.")
    secret = PREFIX + secrets.token_hex(24)
    with writing():
        token = Token.objects.create(job=job, digest=_digest(secret), ending=secret[-4:], created_at=clock.now())
        Event.record(job.pk, token, "created", by, number=token.pk)
    return secret


def find(secret: str) -> Token | None:
    """The live token, with its job."""
    return next(iter(Token.objects.filter(digest=_digest(secret), revoked_at=None).select_related("job")), None)


def note_use(token: Token) -> None:
    with writing():
        Token.objects.filter(pk=token.pk).update(used_at=clock.now())


def revoke(token: Token, by: Actor, reason: str = "") -> None:
    with writing():
        if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=clock.now()):
            Event.record(token.job_id, token, "revoked", by, reason, number=token.pk)


def revoke_all(by: Actor, reason: str) -> int:
    """Returns how many were live."""
    live = list(Token.objects.filter(revoked_at=None))
    for token in live:
        revoke(token, by, reason)
    return len(live)


def _digest(secret: str) -> str:
    """A token is 192 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
