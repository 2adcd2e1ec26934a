"""What one message raises, judged by its own words: a question, a request, trouble, a deadline or an emergency."""

import re
from collections.abc import Collection

from briefs.attention.cues import Cues, cues_of, sentences_of, subjects_of, word_set, words_of
from briefs.attention.messages import Kind, Message

# A message raises a matter when the points of its cues reach ENOUGH. One that asks needs only not to be idle.
ASKING_POINTS = {"request": 4, "mark": 3, "question": 3, "trouble": 3, "fault": 2, "stake": 1, "pressing": 1}
ASKING_POINTS |= {"joke": -1, "done": -1, "news": -3, "rhetorical": -6}
STATING_POINTS = {"trouble": 3, "fault": 2, "lack": 2, "contrast": 1, "stake": 1, "deadline": 1, "pressing": 1}
STATING_POINTS |= {"wide": 1, "sensitive": 1, "strangers": 1, "duty": 1, "fraud": 2, "unmet": 1}
STATING_POINTS |= {"joke": -2, "cheer": -1, "aside": -2, "news": -2, "rhetorical": -3}
ENOUGH = 3
SECONDED = 2
REMARK, EXPLAINED, LONG = 40, 100, 140  # characters: people explain a problem at more length than they make a remark
ESSAY = 600  # and past this, a text that asks nothing is an announcement or an explanation
WEIGHTS = {
    "severe": 30,
    "danger": 30,
    "wide": 12,
    "pressing": 12,
    "trouble": 10,
    "sensitive": 8,
    "deadline": 8,
    "halted": 8,
    "standstill": 8,
    "fraud": 8,
    "growing": 6,
    "vital": 4,
    "money": 4,
    "exposed": 6,
    "strangers": 6,
    "stake": 6,
    "fault": 4,
    "request": 4,
    "minor": -6,
    "joke": -4,
    "social": -6,
}
_RAISING = word_set("request mark question trouble fault lack deadline decision severe exposed strangers")
_RAISING |= word_set("sensitive halted amiss fraud unmet danger standstill")
# An emergency that nobody calls one. A statement needs one cue from each group of a row.
_CALM_EMERGENCIES = [
    [word_set(group) for group in row]
    for row in (
        ("danger",),
        ("sensitive", "exposed"),
        ("money", "amiss", "sensitive strangers"),
        ("standstill", "growing"),
        ("sees", "strangers", "stake vital exposed"),
        ("sees", "sensitive", "wide strangers"),
        ("halted", "wide"),
        ("halted", "vital", "growing pressing stake lack"),
        ("fault", "lack", "vital", "growing", "pressing"),
        ("trouble", "sensitive", "growing"),
        ("fault", "wide", "growing pressing vital"),
        ("trouble", "vital", "growing pressing"),
        ("money", "amiss", "growing wide"),
        ("money sensitive", "fraud", "lack trouble fault growing stake"),
    )
]
_NO_ALARM = word_set("question harmless rhetorical joke past minor done")
_CHEERS = re.compile("tada|clap|heart|joy|raised_hands|rocket|^fire$|party|laughing")
_BROADCAST = re.compile("@(channel|here|everyone)")
_SETTLING = word_set("taken done did withdrawn harmless")
_UNTROUBLED = word_set("greeting cheer own news answer promise")
_ENGLISH = word_set("the and to of for with is are it that this we i you on at from by has had have my our cc fyi")
_ASKING = frozenset({"request", "mark", "question"})
_WORK = frozenset({"trouble", "fault", "stake", "deadline", "pressing", "sensitive"})
_QUOTE_POINTS = {"severe": 9, "request": 4, "mark": 3, "question": 2, "trouble": 4, "deadline": 2, "fault": 1}
_QUOTE_POINTS |= {"decision": 3, "halted": 2, "exposed": 2}


def kind_of(message: Message, cues: Cues, is_social: bool = False, is_seconded: bool = False) -> Kind | None:
    """`is_social`: the channel is for small talk. `is_seconded`: a reply treats it as a matter that waits."""
    if message.is_bot:
        if not is_firing(cues) or message.text.startswith("@"):
            return None
        return Kind.EMERGENCY if "severe" in cues and is_emergency(cues - {"done"}) else Kind.ALERT
    if _RAISING.isdisjoint(cues) and len(message.text) <= EXPLAINED and not message.is_form and not is_seconded:
        return None
    standing = cues if _ends_well(message.text, cues) else cues - {"done"}
    if is_emergency(standing) or _is_calm_emergency(message.text, standing):
        return Kind.EMERGENCY
    if message.is_form:
        return Kind.REQUEST if "request" in cues or cues.isdisjoint(("news", "social")) else None
    if _is_notice(cues):
        return Kind.DEADLINE
    if is_social and (cues.isdisjoint(("trouble", "deadline")) or "social" in cues or "aside" in cues):
        return None
    from_replies = SECONDED + _is_bare_fact(message.text, cues) if is_seconded else 0
    if points(message, cues) + from_replies < ENOUGH:
        return None
    if "trouble" in cues or not asks(cues):
        return Kind.TROUBLE
    return Kind.REQUEST if "request" in cues else Kind.QUESTION


def _is_bare_fact(text: str, cues: Cues) -> bool:
    """A short statement with no sign either way, so that only its replies can tell what it is."""
    return len(text) < LONG and "://" not in text and cues.isdisjoint(_UNTROUBLED - {"answer"} | _SETTLING)


def points(message: Message, cues: Cues) -> int:
    text = message.text
    total = _asking_points(text, cues) if asks(cues) else _stating_points(message, cues)
    if "trouble" not in cues and not text.rstrip().endswith("?"):
        is_announcement = "news" in cues and len(text) > ESSAY
        if "invites" in cues and (is_announcement or not {"question", "mark"} <= cues):
            total -= 3
        if "mark" not in cues and _BROADCAST.search(text) and (len(text) > 2 * LONG or not asks(cues)):
            total -= 2
    if "social" in cues:
        total -= 7 if _WORK.isdisjoint(cues) and len(text) < LONG else 1
    if "trouble" not in cues and any(map(_CHEERS.search, message.reactions)):
        total -= 2
    return total


def _asking_points(text: str, cues: Cues) -> int:
    total = sum(ASKING_POINTS.get(cue, 0) for cue in cues)
    if "mark" in cues and "question" in cues:
        total -= 2  # both say the same
    if cues.isdisjoint(("mark", "request", "trouble")) and "cheer" in cues and len(text) > 2 * LONG:
        total -= 3  # a long and happy text has a question's words by chance
    if "rhetorical" in cues and any(_asks_in_earnest(cues_of(sentence)) for sentence in sentences_of(text)):
        total += 6  # "How are you? Could you..."
    if "news" in cues:
        if "request" in cues and "stake" in cues and "cheer" not in cues:
            total += 3  # "Heads up: a customer needs..."
        if "cheer" in cues or len(text) > ESSAY:
            total -= 2 * (not text.rstrip().endswith("?"))
        elif {"request", "mark"} <= cues:
            total += 1
    if "request" not in cues and "?" in text and "withdrawn" in cues_of(text.rpartition("?")[2]):
        total -= 4  # "Do we still need it? Oh wait, we do"
    return total


def _stating_points(message: Message, cues: Cues) -> int:
    """A report starts with what is wrong, and an announcement with its news. The end says how things stand."""
    text = message.text
    if len(text) > EXPLAINED and cues.isdisjoint(("trouble", "fault")) and not is_english(text):
        return 0
    total = sum(STATING_POINTS.get(cue, 0) for cue in cues) + ("eyes" in message.reactions) - ("://" in text)
    total -= "past" in cues and not cues.isdisjoint(("severe", "trouble", "fault"))
    total += 2 * ("greeting" in cues and ("```" in text or "eyes" in message.reactions))  # how a user brings a problem
    if "trouble" not in cues:
        total -= 2 * text.rstrip().endswith("!")
    if len(text) > ESSAY:
        total -= 2 * ("trouble" not in cues)
    else:
        total += 2 if len(text) > EXPLAINED else "fault" in cues and len(text) > REMARK
        # At such length, a statement with no sign of good news that nobody reacts to is seldom harmless.
        total += len(text) > EXPLAINED + 20 and not message.reactions and cues.isdisjoint(_UNTROUBLED)
    if cues.isdisjoint(("trouble", "fault")) and (
        len(message.mentions) > 1 or "thanks" in cues or text.count("\n") > 2
    ):
        total -= 2  # what is long and names no fault is then an introduction, thanks or instructions
    elif cues.isdisjoint(("trouble", "fault", "lack", "contrast")) and "://" in text:
        total -= 2  # a link that is shared
    if total < 1:
        return total
    opening = cues_of(text[: 2 * REMARK])
    total -= 2 * (not opening.isdisjoint(("news", "cheer", "thanks")) or ("thanks" in cues and bool(message.mentions)))
    is_own_work = "own" in cues_of(text[:REMARK]) or ("promise" in cues and "fault" not in cues)
    total -= 3 * (is_own_work and "trouble" not in cues)
    return total - 5 * _ends_well(text, cues)


def _ends_well(text: str, cues: Cues) -> bool:
    if cues.isdisjoint(_SETTLING):
        return False
    ending = cues_of(text[-2 * REMARK :]) & cues
    if "persists" in ending or ("persists" in cues and ending.isdisjoint(_SETTLING)):
        return False
    return not ending.isdisjoint(_SETTLING) or ending.isdisjoint(("trouble", "fault", "lack", "pressing", "wide"))


def _asks_in_earnest(cues: Cues) -> bool:
    return "rhetorical" not in cues and (asks(cues) or "trouble" in cues)


def asks(cues: Cues) -> bool:
    return not _ASKING.isdisjoint(cues)


def _is_notice(cues: Cues) -> bool:
    if not cues.isdisjoint(("mark", "social", "taken", "invites")):
        return False
    if "request" in cues and "decision" not in cues and "news" not in cues:
        return False  # a request with a date, which an answer settles
    return ("deadline" in cues or "decision" in cues) and ("duty" in cues or {"decision", "request"} <= cues)


def is_emergency(cues: Cues) -> bool:
    """An outage, breach, leak or loss of money that is going on."""
    if "severe" in cues:
        is_going_on = "persists" in cues or "pressing" in cues
        is_idle = "joke" in cues or ("social" in cues and "trouble" not in cues)
        if (is_idle or not cues.isdisjoint(("past", "topic", "done", "minor"))) and not is_going_on:
            return False
        return "mark" not in cues or not cues.isdisjoint(("trouble", "wide", "pressing", "sensitive", "request"))
    if not cues.isdisjoint(("past", "topic", "minor", "joke")) or ("done" in cues and "persists" not in cues):
        return False
    if "sees" in cues and "strangers" in cues and not cues.isdisjoint(("wide", "sensitive", "pressing", "trouble")):
        return "question" not in cues
    if "news" in cues and "pressing" not in cues and "fault" not in cues:
        return False
    if "sensitive" in cues and "exposed" in cues:
        return not cues.isdisjoint(("pressing", "wide", "trouble")) and "question" not in cues
    return "trouble" in cues and "wide" in cues and "question" not in cues


def _is_calm_emergency(text: str, cues: Cues) -> bool:
    """In a long text, or beside pasted code, cues meet by chance."""
    if len(text) > 2 * LONG or "```" in text or not cues.isdisjoint(_NO_ALARM):
        return False
    if "news" in cues and cues.isdisjoint(("pressing", "fault", "halted", "exposed")):
        return False
    if "cheer" in cues and cues.isdisjoint(("trouble", "lack", "halted", "exposed", "amiss", "danger")):
        return False  # good figures climb too
    if "danger" in cues and not cues.isdisjoint(("social", "topic")):
        return False  # "got injured at football"
    return any(not any(map(cues.isdisjoint, row)) for row in _CALM_EMERGENCIES)


def is_firing(cues: Cues) -> bool:
    if "recovered" in cues or "retrying" in cues:
        return False
    is_warning = "warning" in cues or {"trouble", "deadline", "duty"} <= cues
    return "failed" in cues or (is_warning and "passed" not in cues)


def is_recovery(cues: Cues) -> bool:
    return "recovered" in cues or ("passed" in cues and "failed" not in cues)


def weight_of(cues: Cues) -> int:
    return sum(WEIGHTS.get(cue, 0) for cue in cues)


def asks_of(message: Message, names: Collection[str]) -> bool:
    """Whether a message that mentions the reader by one of these names wants something of them."""
    cues = cues_of(message.text)
    if not cues.isdisjoint(("request", "bump", "duty")) or is_emergency(cues):
        return True
    if "mark" in cues or "question" in cues:
        return "rhetorical" not in cues
    is_answer = "answer" in cues_of(message.text[:REMARK])
    if is_answer or not cues.isdisjoint(("thanks", "news", "done", "did", "taken", "social", "promise", "cheer")):
        return "persists" in cues
    is_addressed = message.text.lstrip().startswith(tuple(f"@{name}" for name in names))
    return is_addressed or "trouble" in cues or "deadline" in cues or not is_english(message.text)


def is_english(text: str) -> bool:
    """The cues are mostly English, so their absence says nothing about other languages."""
    return len(_ENGLISH.intersection(words_of(text))) > (len(text) > EXPLAINED)  # other languages share a few


def asking_sentence(text: str, most: int) -> str:
    """A text of over `most` characters, from the sentence that earned its line, with a sentence on each line."""
    if len(text) <= most or not (sentences := sentences_of(text)):
        return text
    scores = [_quote_points(cues_of(one)) - 3 * _is_bare(one) for one in sentences]
    at = scores.index(max(scores))
    troubled = [n for n in range(at) if not cues_of(sentences[n]).isdisjoint(("trouble", "fault"))]
    if troubled and len(subjects_of(sentences[at])) < 4:
        at = troubled[0]  # "could someone look?" does not say at what
    elif at and _is_bare(sentences[at]) and len(sentences[at - 1]) + len(sentences[at]) < most:
        at -= 1
    return "\n".join(sentences[at:])


def _is_bare(sentence: str) -> bool:
    """A sentence such as "Any ideas?" says too little to be quoted alone."""
    return len(subjects_of(sentence)) < 2


def _quote_points(cues: Cues) -> int:
    return 0 if "rhetorical" in cues else sum(_QUOTE_POINTS.get(cue, 0) for cue in cues)
