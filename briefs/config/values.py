"""Single values as people type them. Each reader returns the clean value, or raises ValueError saying why not."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSimError

from briefs.compose.text import excerpt
from ledger import clock, schedule

LONGEST_TEXT = 500
LONGEST_PROSE = 4000
MOST_IN_A_LIST = 1000

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))  # they come along when text is copied from a page
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}

_UNTIL = re.compile(r"(.*)(?<![^ (])(?:untill?|till?|through|thru)(?: ?[=:] ?| )(.+?)\)?", re.IGNORECASE)
_A_TIME = re.compile(
    r"\d|\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun|\w*days?|tomorrow|tonight"
    r"|weeks?|weekend|months?|quarter|years?|eo[dwmqy]|christmas|easter|further notice|forever)\b",
    re.IGNORECASE,
)
_FULL_DATES = ("%Y-%m-%d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y")


class Invalid(ValueError):
    """Every mistake, as (key, message). The key of a value inside a table is dotted: `reader.github`."""

    def __init__(self, mistakes: Iterable[tuple[str, str]]) -> None:
        self.mistakes = list(mistakes)

    def __str__(self) -> str:
        return "; ".join(f"{key}: {message}" if key else message for key, message in self.mistakes)


def expected(what: str, value: object, hint: str = "") -> ValueError:
    return ValueError(f"expected {what}, not {shown(value)}{hint}")


def shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    if isinstance(value, str):
        return f'"{excerpt(value, 120)}"'
    return str(value).lower() if isinstance(value, bool) else str(value)


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint to add to a message, or nothing."""
    by_lower = {name.lower(): name for name in known}
    close = get_close_matches(word[:LONGEST_TEXT].lower(), by_lower, n=1, cutoff=0.7)
    return f" (did you mean {by_lower[close[0]]}?)" if close else ""


def listed(value: object) -> list[Any]:
    """One value counts as a list of one."""
    given = list(value) if isinstance(value, list | tuple) else [value]
    if len(given) > MOST_IN_A_LIST:
        raise ValueError(f"expected at most {MOST_IN_A_LIST:,} values, not {len(given):,}")
    return given


def text(value: object) -> str:
    return _words(value, LONGEST_TEXT)


def prose(value: object) -> str:
    return _words(value, LONGEST_PROSE)


def _words(value: object, longest: int) -> str:
    if not isinstance(value, str):
        raise expected("text in quotes", value)
    if len(value) > longest:
        raise ValueError(f"expected at most {longest:,} characters, not {len(value):,}")
    words = " ".join(value.translate(_INVISIBLE).split())
    if control := _CONTROLS.search(words):
        raise ValueError(f"expected plain text, but it holds the control character U+{ord(control[0]):04X}")
    if not words:
        raise ValueError("expected some text, but it is empty")
    return words


def label(value: object) -> str:
    return text(value).lower()


def flag(value: object) -> bool:
    if (answer := _FLAGS.get(str(value).strip().lower())) is None:
        raise expected("true or false", value)
    return answer


def number(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        digits = str(value).strip()
        if not re.fullmatch(r"\d{1,9}", digits) or not least <= int(digits) <= most:
            raise expected(f"a whole number from {least} to {most:,}", value)
        return int(digits)

    return read


def one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if (word := label(value)) not in choices:
            raise expected(f"one of {', '.join(choices)}", value, nearest(word, choices))
        return word

    return read


def _matching(pattern: str, what: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if not (match := re.fullmatch(pattern, label(value))):
            raise expected(what, value)
        return "/".join(filter(None, match.groups()))

    return read


_SITE = r"https?://[^/ ]+/"
slug = _matching(r"([a-z0-9][a-z0-9_-]{0,63})", "up to 64 letters (a to z), digits, hyphens or underscores")
login = _matching(rf"(?:@|github:|{_SITE})?([a-z0-9][a-z0-9_.-]*(?:\[bot\])?)/?", "a GitHub login such as ada")
github_team = _matching(
    rf"(?:@|github:|{_SITE}orgs/)?([a-z0-9][a-z0-9_.-]*)/(?:teams/)?([\w.-]+)/?", "a GitHub team such as acme/platform"
)
_member_id = _matching(
    rf"(?:<?@|slack:|{_SITE}team/)?([uw](?=[a-z]*\d)[a-z0-9]{{2,}})[>/]?",
    'a Slack member id such as U0456789123 (in their profile, choose "Copy member ID")',
)


def slack_person(value: object) -> str:
    return _member_id(value).upper()


def people(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise expected('a table from GitHub logins to Slack ids, such as { ada = "U0456789123" }', value)
    found: dict[str, str] = {}
    mistakes = []
    for typed_login, typed_id in listed(list(value.items())):
        try:
            if found.setdefault(login(typed_login), person := slack_person(typed_id)) != person:
                raise ValueError(f"{login(typed_login)} is given twice")
        except ValueError as error:
            mistakes.append(("", str(error)))
    if mistakes:
        raise Invalid(mistakes)
    return found


def day(value: object) -> str:
    """As ISO text, which is how rules are stored."""
    if isinstance(value, date | str) and not isinstance(value, datetime):
        with suppress(ValueError):
            if 2000 <= (found := date.fromisoformat(str(value).strip())).year < 3000:
                return found.isoformat()
    raise expected("a date such as 2027-02-01 (year, month, day)", value)


def has_an_end(words: str) -> bool:
    """Whether `mute` would take the last of these words for a time."""
    ending = _UNTIL.fullmatch(words)
    return bool(ending and _A_TIME.search(ending[2]))


def mute(typed: str) -> dict[str, str]:
    """`migration until 2027-02-01` as a table. An end that is no full date is refused, since a guess may hide news."""
    if not (has_an_end(typed) and (ending := _UNTIL.fullmatch(typed))):
        return {"words": typed}
    words, end = ending[1].removesuffix("(").strip(), ending[2]
    if not words:
        raise expected("the words to mute before their end, with no comma between", typed)
    if end.lower() == "forever":
        return {"words": words}
    for form in _FULL_DATES:
        with suppress(ValueError):
            found = datetime.strptime(re.sub(r"(?<=\d)(?:st|nd|rd|th)|,", "", end), form)  # noqa: DTZ007
            return {"words": words, "until": found.date().isoformat()}
    raise ValueError(
        f"{shown(typed)} should end in a date such as 2027-02-01 (year, month, day). "
        'To mute the whole phrase, add "until forever"'
    )


def web_address(value: object) -> str:
    address = text(value)
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in address:
            return address
    raise expected("an address that starts with http:// or https://", value)


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def timezone(value: object) -> str:
    name, zones = label(value).replace(" ", "_"), _zones()
    if name not in zones:
        city = next((full for lower, full in sorted(zones.items()) if lower.endswith(f"/{name}")), name)
        raise expected("a time zone such as America/New_York", value, nearest(city, zones.values()))
    return zones[name]


def cron(value: object) -> str:
    what = 'five cron fields (minute, hour, day, month, weekday) such as "30 8 * * 1-5"'
    if len((fields := text(value)).split()) != 5:
        raise expected(what, value)
    try:
        fires = next(schedule.slots_after(fields, ZoneInfo("UTC"), clock.now()), None)
    except CronSimError as error:
        raise expected(what, value, f": {str(error).lower()}") from error
    if not fires:
        raise ValueError(f"{shown(value)} never fires")
    return fields


# The types of keys that are read by these functions. See `schema`.
Text = Annotated[str, text]
Label = Annotated[str, label]
Slug = Annotated[str, slug]
Login = Annotated[str, login]
Flag = Annotated[bool, flag]
Day = Annotated[date, day]
