"""Ages in working days, and times as a reader would say them."""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from briefs.compose.text import counted

DAY = timedelta(days=1)


def _is_working(day: date, days_off: Collection[date]) -> bool:
    return day.weekday() < 5 and day not in days_off


def working_days(since: datetime, now: datetime, zone: ZoneInfo, days_off: Collection[date] = ()) -> int:
    """Whole days since then, counting only those that end on a working day."""
    first = since.astimezone(zone)
    days = (now.astimezone(zone) - first).days
    return sum(_is_working(first.date() + n * DAY, days_off) for n in range(1, days + 1))


def working_days_after(since: datetime, days: int, zone: ZoneInfo, days_off: Collection[date] = ()) -> datetime:
    """The moment at which `working_days` reaches `days`."""
    moment = since.astimezone(zone)
    while days:
        moment += DAY
        days -= _is_working(moment.date(), days_off)
    return moment


def in_words(since: datetime, now: datetime, zone: ZoneInfo, days_off: Collection[date] = ()) -> str:
    if days := working_days(since, now, zone, days_off):
        return counted(days, "day")
    if now - since >= DAY:
        return f"since {since.astimezone(zone):%A}"
    hours = (now - since) // timedelta(hours=1)
    return counted(hours, "hour") if hours > 0 else "under an hour"


def when(moment: datetime, now: datetime, zone: ZoneInfo) -> str:
    local = moment.astimezone(zone)
    if local.date() == now.astimezone(zone).date():
        return f"{local:%H:%M}"
    return f"{local:%A %H:%M}" if abs(now - moment) < 6 * DAY else f"{local:%B} {local.day} {local:%H:%M}"
