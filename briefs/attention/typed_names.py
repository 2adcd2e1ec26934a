"""In a crowd, people often address each other by typing a name, with no "@"."""

import re
from collections import Counter
from collections.abc import Sequence

from briefs.attention.messages import Message

RECENT = 100  # messages: a name is looked for only so long after its owner spoke
COMMON = 5  # uses of a word before its owner first speaks, which show that it is an ordinary word, such as "will"
ENOUGH = 400  # of a text
_WORD = re.compile(r"[^\W_][\w-]+[^\W_]")


def as_mentions(messages: Sequence[Message]) -> Sequence[Message]:
    """The same messages, with the people whom they name among their mentions."""
    names = {message.author: message.name for message in messages if message.name}
    first_names = {author: word[0] for author, name in names.items() if (word := _WORD.search(name.lower()))}
    if not first_names:
        return messages
    wanted, uses = set(first_names.values()), Counter[str]()
    owners: dict[str, tuple[str, int]] = {}  # by name: who last spoke under it, and where
    found = []
    for at, message in enumerate(messages):
        named = []
        for word in filter(wanted.__contains__, _WORD.findall(message.text[:ENOUGH].lower())):
            if word not in owners:
                uses[word] += 1
            elif at - owners[word][1] <= RECENT and owners[word][0] != message.author:
                named.append(owners[word][0])
        found.append(message._replace(mentions=tuple(dict.fromkeys((*message.mentions, *named)))) if named else message)
        if (name := first_names.get(message.author)) and uses[name] < COMMON:
            owners[name] = message.author, at
    return found
