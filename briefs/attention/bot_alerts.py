"""Bots' alerts: which messages are about the same one, and whether it is still firing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from briefs.attention import matters
from briefs.attention.cues import cues_of, word_set
from briefs.attention.messages import Message

MOST_COMPARED = 50  # of the latest firing alerts, with a recovery that is worded differently
_NOISE = re.compile(r"https?://\S+|:[a-z_]{1,40}:|(?<![\w.-])[#v]?\d[\w.,:%]*|\b[0-9a-f]{7,40}\b")
_WORD = re.compile(r"\w[\w.-]*\w")
_STATUS = word_set(
    "firing resolved triggered recovered recovery problem ok up down alert alarm warn warning critical failed failure "
    "failing succeeded success successful successfully passed fixed error closed cleared is was has been now back for "
    "in on at to of the with by after again still duration min mins minutes finished completed re"
)


@dataclass
class Alert:
    """A run of messages about one thing, up to its recovery."""

    name: frozenset[str]
    messages: list[Message]
    recovery: Message | None = None


def name_of(text: str) -> frozenset[str]:
    """The words of its first line, without its status and its values."""
    title = _NOISE.sub(" ", text[:300].lower()).strip().partition("\n")[0]
    return frozenset(_WORD.findall(title)) - _STATUS


def follow(messages: Iterable[Message]) -> list[Alert]:
    """`messages` are bots' top-level ones, oldest first."""
    alerts: list[Alert] = []
    firing: dict[tuple[str, frozenset[str]], Alert] = {}
    for message in messages:
        cues = cues_of(message.text)
        if matters.is_firing(cues):
            key = (message.author, name_of(message.text))
            if not (alert := firing.pop(key, None)):
                alerts.append(alert := Alert(key[1], []))
            alert.messages.append(message)
            firing[key] = alert
        elif firing and matters.is_recovery(cues):
            for key in _recovered(message, firing):
                firing.pop(key).recovery = message
    return alerts


def _recovered(message: Message, firing: dict[tuple[str, frozenset[str]], Alert]) -> list[tuple[str, frozenset[str]]]:
    name = name_of(message.text)
    if (message.author, name) in firing:
        return [(message.author, name)]
    latest = [key for key, _ in zip(reversed(firing), range(MOST_COMPARED), strict=False) if key[0] == message.author]
    return [key for key in latest if _is_about(name, key[1], firing[key].messages[-1].text, message.text)]


def _is_about(recovery: frozenset[str], alert: frozenset[str], alert_text: str, recovery_text: str) -> bool:
    """A recovery leaves out the alert's details, or adds its own. Where it swaps one word for another, it differs."""
    if not (shared := recovery & alert):
        return False
    if shared in (recovery, alert):
        return True
    first, other = (
        next((word for word in _WORD.findall(_NOISE.sub(" ", text[:300].lower())) if word not in _STATUS), "")
        for text in (alert_text, recovery_text)
    )
    is_swap = len(recovery - shared) == len(alert - shared) == 1
    return first == other and not is_swap and (len(shared) > 1 or not first.isalpha())
