"""A post's key: `platform/20270105T123200Z/post`. It travels inside the post."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from ledger.models import Run

_SLOT, _EXTRA = "%Y%m%dT%H%M%SZ", "extra-%Y%m%dT%H%M%S.%fZ"
PATTERN = re.compile(r"([\w-]+)/(\d{8}T\d{6}Z|extra-\d{8}T\d{6}\.\d{6}Z)/(post|reply)")


class Key(NamedTuple):
    slug: str
    moment: datetime
    is_extra: bool
    part: str


def make(run: Run, part: str) -> str:
    return f"{run.job.slug}/{run.moment.astimezone(UTC).strftime(_SLOT if run.slot else _EXTRA)}/{part}"


def parse(key: str) -> Key | None:
    if not (match := PATTERN.fullmatch(key)):
        return None
    slug, stamp, part = match.groups()
    is_extra = stamp.startswith("extra")
    try:
        moment = datetime.strptime(stamp, _EXTRA if is_extra else _SLOT).replace(tzinfo=UTC)
    except ValueError:
        return None
    return Key(slug, moment, is_extra, part)
