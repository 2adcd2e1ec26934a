from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from daybook.reports.times import instant
from ledger.errors import Refused

NEW_YORK = ZoneInfo("America/New_York")


@pytest.mark.parametrize(
    "typed", ["2027-01-05T09:00", " 2027-01-05 09:00 ", "2027-01-05t14:00z", "2027-01-05T15+01:00"]
)
def test_a_time_without_an_offset_is_in_the_briefs_zone(typed):
    assert instant(typed, NEW_YORK) == datetime(2027, 1, 5, 14, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("2027-11-07T01:30", "happened twice"),
        ("2027-03-14T02:30", "never happened"),
        ("01/05/2027", "ISO 8601"),
        ("9999-12-31T23:59", "ISO 8601"),
    ],
)
def test_a_time_that_names_no_one_instant_is_refused(typed, words):
    with pytest.raises(Refused, match=words):
        instant(typed, NEW_YORK)
