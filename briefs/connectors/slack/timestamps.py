"""Slack's `ts`, which is both a message's id and its time."""

from datetime import UTC, datetime


def to_ts(moment: datetime) -> str:
    """Six decimals: a bound with seven gets a successful, empty answer."""
    return f"{int(moment.timestamp())}.{moment.microsecond:06d}"


def from_ts(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)
