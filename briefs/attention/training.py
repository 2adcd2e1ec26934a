"""Makes crowds.json: python -m briefs.attention.training FOLDER

FOLDER is data/train of jkkummerfeld/irc-disentanglement, the Ubuntu IRC corpus of Kummerfeld et al. (ACL 2019), which
is licensed under CC BY 4.0. Its annotators linked each message to the one that it replies to.
"""

import json
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from briefs.attention import crowds, matters, typed_names
from briefs.attention.channel import Channel
from briefs.attention.cues import cues_of
from briefs.attention.messages import Message

ROUNDS, RATE, PENALTY = 200, 0.5, 12.0
_LINE = re.compile(r"\[(\d\d):(\d\d)\] <([^>]+)> (.*)")
_BOT = re.compile(r"ubot+u|FloodBot\w*")
_NICK = re.compile(r"([^\s:,]+)[:,] ?(.*)")


def read_log(path: Path) -> list[Message]:
    """A leading nickname becomes a mention. Each id is its line's number."""
    lines = [(n, line) for n, text in enumerate(path.read_text().split("\n")) if (line := _LINE.match(text))]
    nicks = {line[3] for _, line in lines}
    messages, minutes = [], 0
    for number, line in lines:
        minutes += (int(line[1]) * 60 + int(line[2]) - minutes) % (12 * 60)  # some logs have a 12-hour clock
        text, mentions = line[4], tuple[str, ...]()
        if (start := _NICK.match(text)) and (nick := start[1]) in nicks:
            text, mentions = f"@{nick} {start[2]}", (nick,)
        is_bot = bool(_BOT.fullmatch(line[3]))
        messages.append(Message(str(number), minutes * 60, line[3], text, "", is_bot, mentions=mentions, name=line[3]))
    return messages


def left_alone(path: Path, messages: list[Message]) -> dict[str, bool]:
    """For each annotated message, whether it opens a conversation in which nobody else speaks."""
    links = sorted(sorted(map(int, line.split()[:2]), reverse=True) for line in path.read_text().splitlines())
    opener: dict[int, int] = {}
    for later, earlier in links:
        opener[later] = min(opener.get(later, later), opener.get(earlier, earlier))
    authors, speakers = {int(message.id): message.author for message in messages}, defaultdict(set)
    for number, first in opener.items():
        speakers[first].add(authors.get(number))
    return {str(n): first == n and len(speakers[n] - {None}) == 1 for n, first in opener.items()}


def examples(folder: Path) -> Iterator[tuple[set[str], bool]]:
    for log in sorted(folder.glob("*.ascii.txt")):
        yield from examples_in(log)


def examples_in(log: Path) -> Iterator[tuple[set[str], bool]]:
    """The rules may or may not know people's names, so each message is an example both ways."""
    messages = read_log(log)
    labels = left_alone(log.with_name(log.name.replace("ascii", "annotation")), messages)
    people = [message for message in messages if not message.is_bot or message.mentions]
    for channel in (Channel(people), Channel(typed_names.as_mentions(people))):
        for at, message in enumerate(people):
            if message.id not in labels or message.is_bot:
                continue
            if "mark" in (cues := cues_of(message.text)) or matters.kind_of(message, cues):
                yield crowds.features(channel, at), labels[message.id]


def fit(rows: list[tuple[set[str], bool]]) -> dict[str, float]:
    """Gradient descent with a step for each feature (AdaGrad), and a penalty on large weights."""
    weights = dict.fromkeys(sorted({feature for features, _ in rows for feature in features}), 0.0)
    squares = dict.fromkeys(weights, 1e-9)
    for _ in range(ROUNDS):
        slopes = {feature: PENALTY * weight for feature, weight in weights.items()}
        for features, label in rows:
            error = 1 / (1 + math.exp(-sum(map(weights.__getitem__, features)))) - label
            for feature in features:
                slopes[feature] += error
        for feature, slope in slopes.items():
            squares[feature] += slope**2
            weights[feature] -= RATE * slope / math.sqrt(squares[feature])
    return {feature: round(weight, 2) for feature, weight in weights.items()}


if __name__ == "__main__":
    crowds.WEIGHTS.write_text(json.dumps(fit(list(examples(Path(sys.argv[1])))), indent=2) + "\n")
