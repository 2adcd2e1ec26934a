"""Reading one message: which of the cues in cues.txt it has. The time is linear in the text's length."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

Cues = frozenset[str]
Slots = tuple[frozenset[str] | None, ...]  # the words that may stand in each place; None takes any


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


HEAD, TAIL = 2000, 600  # a long message asks at its start or its end, around a pasted log
EDGE = "^"

_CODE = re.compile(r"```[^`]*(?:`(?!``)[^`]*)*(?:```)?|`[^`\n]*`")
_QUOTED = re.compile(r"^>.*", re.M)
_URL = re.compile(r"https?://\S+")
_MENTION = re.compile(r"(?<!\w)@\S+")
_NUMBER = re.compile(r"(?<![a-z\d])\d[\d.,:]*+(?:(s)\b|[a-z]{1,2}\b)?")
_ZERO = re.compile(r"(?<!\S)0(?= [a-z])")  # every other number reads as "0"
_DIGIT = re.compile(r"\d").search
_SYMBOL = re.compile(r"[^\w\s\x00-\x7f]")
_SENTENCE = re.compile(r"(?<=[.!?])\s+|(?<=[。？！])|\n")
_SPACED = bytes.maketrans(b'"#$%&*+-/<=>[\\]_`{|}~^.', b" " * 23)
_PAUSES = (b". ", b",", b"!", b":", b";", b"(", b")", b"[", b"]", b"\n", b" - ")
_HAS_PAUSE = re.compile(rb"[,!:;()\[\]\n?]|\. | - ").search
_PLAIN = str.maketrans({"’": "'", "？": "?", "؟": "?", "¿": " ", "—": ",", "–": ",", "…": ",", "。": ",", "，": ","})

_LETTERS = bytes(ord(c.lower()) if c.isascii() and c.isalnum() else 32 for c in map(chr, range(256)))
_STRIKING = frozenset(
    b"someone somebody anyone anybody nobody everyone help need needs needed must urgent asap emergency critical sev0 "
    b"sev1 sev2 p0 p1 outage down offline unreachable unavailable broken cannot cant t breach breached hacked leak "
    b"leaked leaking exposed public compromised ransomware twice double losing loss customers users production prod "
    b"declaring declared security deadline declined scam fraud phished wiped secret".split()
)
_STRIKING_START = frozenset(b"please pls plz can could how who where what why does".split())
_IN_CONTEXT = word_set("request question lack done did recovered severe persists fault failed warning exposed cheer")
_IN_CONTEXT |= word_set("unmet trouble")
_NEGATIONS = word_set("not no never isnt arent wasnt hasnt havent didnt doesnt dont wont cant nothing nobody")
_CONDITIONS = word_set("if once until till unless whether when will hopefully get needs need to")
_NO_THING = word_set("i we you he she it that this which there ^ if just really and but")
_IF = word_set("if unless whether would avoid prevent")
_FILLER = word_set(
    "the and for that this with you are was have has not but can could would should will what when where which who how "
    "why any anyone someone does did from there here they them their our your its just like get got know all out about "
    "been being some one now then than also still into use using need want please thanks thank url hey hello yes "
    "came come back went going said says take takes today week day morning next last new good really because after "
    "before over off its ive had give put say let may might each per via both most same too yet well team folks "
    "everyone code dont cant were way "
    "try trying help work works working new see think make more only other very much time"
)


class _Start(NamedTuple):
    """The phrases that begin with one word."""

    alone: list[str]
    by_second: dict[str, list[tuple[Slots, str]]]
    any_second: list[tuple[Slots, str]]


def shortened(text: str) -> str:
    """As much of a text as the rules read."""
    if len(text) > HEAD + TAIL:
        text = _CODE.sub("`…`", text)
    return f"{text[: HEAD - 1]}\n{text[-TAIL:]}" if len(text) > HEAD + TAIL else text


def words_of(text: str) -> list[str]:
    """In lower case, with a mark at each clause's edge, and without code, quotations and addresses."""
    text = shortened(text)
    if "`" in text:
        text = _CODE.sub(" code ", text)
    if ">" in text:
        text = _QUOTED.sub("", text).strip() or text
    if "://" in text:
        text = _URL.sub(" url ", text)
    if "@" in text:
        text = _MENTION.sub(" @,", text)
    if not text.isascii():
        text = _SYMBOL.sub(r" \g<0> ", text.translate(_PLAIN))
    text = text.lower()
    if _DIGIT(text):
        text = _ZERO.sub("zero", text).replace("+1", " plus1 ").replace("%", " percent ").replace("$", " dollar ")
        text = _NUMBER.sub(r" 0\1 ", text)
    raw = text.encode(errors="replace")
    if b"'" in raw:
        raw = raw.replace(b"'ll", b" will").replace(b"'", b"")
    if _HAS_PAUSE(raw):
        for pause in _PAUSES:
            raw = raw.replace(pause, b" \0 ")
        raw = raw.replace(b"?", b" ? \0 ")
    words = raw.translate(_SPACED).replace(b"\0", b"^").decode().split()
    return [EDGE, *words, EDGE, EDGE]


@lru_cache(maxsize=5000)  # the rules ask about a message several times, and so does each brief of its channel
def cues_of(text: str) -> Cues:
    words, starts, found = words_of(text), _index(), set()
    hidden_until = 0
    for at, start in enumerate(map(starts.get, words[:-2])):
        if not start or at < hidden_until:
            continue
        hits, by_second, any_second = start
        if (phrases := by_second.get(words[at + 1], any_second)) or hits:
            for rest, cue in phrases:
                if not rest or _fits(rest, words, at + 2):
                    hits = [*hits, cue]
                    if cue == "neutral":
                        hidden_until = max(hidden_until, at + 2 + len(rest))
            for cue in hits if at >= hidden_until else ():
                found.add(_in_context(cue, words, at) if cue in _IN_CONTEXT else cue)
    if "?" in words:
        found.add("mark")
    found.discard("")
    return _shared(frozenset(found))


@lru_cache(maxsize=1000)
def _shared(cues: Cues) -> Cues:
    """Most messages have the same few cues, and one set serves them all."""
    return cues


def _is_neutral(words: list[str], at: int) -> bool:
    start = _index().get(words[at])
    phrases = start.by_second.get(words[at + 1], start.any_second) if start else ()
    return any(cue == "neutral" and _fits(rest, words, at + 2) for rest, cue in phrases)


def _fits(slots: Slots, words: list[str], at: int) -> bool:
    if at + len(slots) > len(words):
        return False
    for slot in slots:
        if (words[at] == EDGE) if slot is None else (words[at] not in slot):
            return False
        at += 1
    return True


def _in_context(cue: str, words: list[str], at: int) -> str:
    """The cue that is left, if any. "Not fixed", "once it is fixed" and "is it fixed?" do not say that it is fixed."""
    if cue in ("request", "question", "lack"):
        is_hidden = _is_neutral(words, at + 1) if words[at] == EDGE else cue == "request" and words[at - 1] == "no"
        return "" if is_hidden else cue
    before = words[max(at - 6, 0) : at + (words[at] == EDGE)]
    while EDGE in before:
        before = before[before.index(EDGE) + 1 :]
    if cue in ("trouble", "unmet"):
        is_supposed = "if" in before and "you" in before  # "if you can't open it"
        return "" if is_supposed or (cue == "unmet" and words[at - 1] in _NO_THING) else cue
    if cue in ("done", "did", "recovered"):
        after = words[at + 1 : at + 8]
        if not _NEGATIONS.isdisjoint(before[-3:]):
            return "persists"
        is_asked = "?" in after and EDGE not in after[: after.index("?")]
        return "" if is_asked or (cue != "recovered" and not _CONDITIONS.isdisjoint(before[-4:])) else cue
    if not _NEGATIONS.isdisjoint(before[-2:]):
        return ""
    return "" if cue in ("severe", "persists") and not _IF.isdisjoint(before) else cue


def stands_out(text: str) -> bool:
    """A far quicker look than `cues_of`, for a channel in a rush: whether it plainly asks or sounds an alarm."""
    if "?" in text or not text.isascii():
        return True
    words = text.encode().translate(_LETTERS).split()
    return not _STRIKING.isdisjoint(words) or (bool(words) and words[0] in _STRIKING_START)


def subjects_of(text: str) -> frozenset[str]:
    """The stems of the words that say what a message is about."""
    return frozenset(word[:5].rstrip("s") for word in words_of(text[:600]) if len(word) > 2 and word not in _FILLER)


def sentences_of(text: str) -> list[str]:
    text = _CODE.sub(lambda code: " " if code[0].startswith("```") else code[0], text)
    return [sentence for part in _SENTENCE.split(shortened(text)) if (sentence := part.strip())]


@cache
def load() -> None:
    """Read cues.txt in the background, which costs nothing while a request is under way."""
    threading.Thread(target=_index).start()


@cache
def _index() -> dict[str, _Start]:
    by_first = defaultdict(list)
    for cue, slots in _phrases():
        phrase = (cue, slots[1:])
        for first in slots[0] or ():
            by_first[first].append(phrase)
    shared = cache(_start)  # the words of one set mostly begin the same phrases
    return {first: shared(tuple(phrases)) for first, phrases in by_first.items()}


def _start(phrases: tuple[tuple[str, Slots], ...]) -> _Start:
    """Each phrase is its cue, and its slots after the first."""
    start = _Start([], {}, [])
    for cue, slots in phrases:
        phrase = (slots[1:], cue)
        if not slots:
            start.alone.append(cue)
        elif slots[0] is None:
            start.any_second.append(phrase)
        else:
            for second in slots[0]:
                start.by_second.setdefault(second, []).append(phrase)
    for found in start.by_second.values():
        found += start.any_second
    return start


def _phrases() -> Iterator[tuple[str, Slots]]:
    sets: dict[str, list[str]] = {}

    @cache
    def choices(place: str) -> list[Slots]:
        names = place.strip("[]").split("/")
        slot = None if "_" in names else frozenset(word for name in names for word in sets.get(name, [name]))
        return [(slot,), ()] if place.startswith("[") else [(slot,)]

    cue = ""
    for line in Path(__file__).with_name("cues.txt").read_text(encoding="utf-8").splitlines():
        if " = " in line:
            name, _, words = line.partition(" = ")
            sets[name] = words.split("/")
        elif re.fullmatch(r"\[\w+\]", line):
            cue = line[1:-1]
        elif line and not line.startswith("#"):
            for phrase in line.split(", "):
                for places in product(*map(choices, phrase.split())):
                    yield cue, sum(places, ())
