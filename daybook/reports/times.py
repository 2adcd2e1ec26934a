"""Times in a brief's own zone, for people to read and to type."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from ledger.errors import Refused


def local(moment: datetime | None, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%a %Y-%m-%d %H:%M %Z}" if moment else "none yet"


def instant(typed: str, zone: ZoneInfo) -> datetime:
    """From ISO 8601. Without an offset it is a time in the zone, which must have had it exactly once."""
    try:
        moment = datetime.fromisoformat(typed.strip().upper())
        if moment.tzinfo:
            return moment.astimezone(UTC)
        first, second = moment.replace(tzinfo=zone), moment.replace(tzinfo=zone, fold=1)
        earlier, later = first.astimezone(UTC), second.astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise Refused(f"{typed} is not an ISO 8601 time, such as 2027-01-05T09:00 or 2027-01-05T14:00Z.") from error
    if earlier < later:
        raise Refused(f"{typed} happened twice in {zone}. Say {first.isoformat()} or {second.isoformat()}.")
    if earlier > later:
        raise Refused(f"{typed} never happened in {zone}: the clocks went forward over it.")
    return earlier
