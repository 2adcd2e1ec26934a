"""Reading Slack's markup."""

import re
from collections.abc import Mapping
from itertools import pairwise

_TOKEN = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_BARE_URL = re.compile(r"https?://[^\s<>]+")
_MENTION = re.compile(r"<(?:@|!subteam\^)(\w+)[|>]")
_EMPHASIS = re.compile(r"(?<![\w*~])([*_~])(?=\S)([^*_~\n]{1,500})(?<=\S)\1(?![\w*~])")
_NAMED = re.compile(r"<(?:@([UW]\w+)|#([CG]\w+)|!subteam\^(S\w+))\|?>|<@([UW]\w+)\|")
_STOPS = tuple(".,:;!?…-–—。，：！？؟")
_WRAPPED_AT = range(60, 81)  # characters: mail programs break an email's sentences there


def prose(text: str) -> str:
    """The words alone: no addresses and no ids."""
    if "<" in text:
        text = _TOKEN.sub(
            lambda token: " " if token[1] in (token[2] or token[1]) or _is_url(token[2]) else token[2], text
        )
    return _unescape(_BARE_URL.sub(" ", text) if "://" in text else text)


def _is_url(label: str) -> bool:
    return bool(re.fullmatch(r"\S+\.\w+/\S*", label))


def plain(text: str) -> str:
    """As `briefs.attention` reads it: a mention is `@` and the id, and a link keeps its address."""

    def replace(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target[0] in "@!":
            return f"@{target[1:].removeprefix('subteam^')} "
        return "#channel" if target[0] == "#" else f"{label if label and label not in target else ''} {target} "

    return _unescape(_TOKEN.sub(replace, text) if "<" in text else text)


def mentioned(text: str) -> tuple[str, ...]:
    """The ids of the people and the groups."""
    return tuple(dict.fromkeys(_MENTION.findall(text)))


def named_ids(text: str) -> set[str]:
    """The ids that `shown` would like names for."""
    return {"".join(groups) for groups in _NAMED.findall(text)}


def shown(text: str, names: Mapping[str, str]) -> str:
    """Plain text, as a reader would see it in Slack."""

    def replace(token: re.Match[str]) -> str:
        target, label = token.groups()
        match target[0]:
            case "@":
                return f"@{names.get(target[1:]) or label or 'someone'}"
            case "#":
                return f"#{label or names.get(target[1:]) or 'channel'}"
            case "!" if target.startswith("!subteam^"):
                return label or f"@{names.get(target.partition('^')[2]) or 'group'}"
            case "!":
                return label if target.startswith("!date") and label else f"@{target[1:]}"
        return label or re.sub(r"^(https?://(www\.)?|mailto:)", "", target)

    return _unescape(_EMPHASIS.sub(r"\2", _TOKEN.sub(replace, text).replace("`", "")))


def on_one_line(text: str) -> str:
    """A dash marks the end of a line that has no punctuation there, such as a subject, a heading or a form's field."""
    lines = [line for part in text.splitlines() if (line := part.strip())]
    pieces = lines[:1]
    for number, (line, following) in enumerate(pairwise(lines)):
        is_wrapped = number > 0 and len(line) in _WRAPPED_AT and following[0].islower()
        pieces += [following] if is_wrapped or line.endswith(_STOPS) or following[0] in "•-–—" else ["—", following]
    return " ".join(pieces)


def _unescape(text: str) -> str:
    """Slack escapes only these three."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text
