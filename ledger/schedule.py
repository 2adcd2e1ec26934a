"""Slots: the UTC instants of a cron expression in a time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim


def slots_after(cron: str, zone: ZoneInfo, moment: datetime) -> Iterator[datetime]:
    for slot in _slots(cron, zone, moment, reverse=False):
        # Inside the repeated hour, the library can give a time that has passed.
        if slot > moment:
            moment = slot
            yield slot


def latest_slot(cron: str, zone: ZoneInfo, moment: datetime) -> datetime | None:
    """The last one at or before this moment."""
    # From past the repeated hour, so that its first half is not overlooked from its second.
    return next((slot for slot in _slots(cron, zone, moment + timedelta(hours=2), True) if slot <= moment), None)


def _slots(cron: str, zone: ZoneInfo, start: datetime, reverse: bool) -> Iterator[datetime]:
    for local in CronSim(cron, start.astimezone(zone), reverse=reverse):
        slot = local.astimezone(UTC)
        if not slot.astimezone(zone).fold:  # a repeated local time fires once
            yield slot
