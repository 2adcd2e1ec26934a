"""What the judge knows: what people said and decided, and what the services received. None of it is the ledger's."""

import math
import re
from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field

from daybook.sandbox import visible_words

TOKEN = re.compile(r"\b[mp]\d+x\b")
KEY = re.compile(r"daybook:([\w./-]+/(?:post|reply))")
UNCLEAR_ERROR = "internal_error"


class Broken(AssertionError):
    """A promise was not kept."""


class Witness:
    """Makes a service keep the stage's time, and remember which requests it plainly refused."""

    def __init__(self, stage):
        super().__init__(lambda: stage.time)
        self.stage, self.refused = stage, set()

    def _receive(self, connection, body):
        self.stage.wait(self.stage.latency)
        request = super()._receive(connection, body)
        if request.name in ("chat.postMessage", "comments.create"):
            self.stage.note(f"  sends {_write(request.args, request.at).key}")
        return request

    def _refuse(self, request, refusal):
        if refusal.code != UNCLEAR_ERROR and request.at == self.now():  # nobody hears the answer to a late one
            self.refused.add(id(request))
        return super()._refuse(request, refusal)

    def _limit(self, request, seconds):
        self.refused.add(id(request))
        return super()._limit(request, seconds)


@dataclass
class Said:
    """A message or a pull request. Its token appears nowhere else."""

    token: str
    source: str
    at: float
    handle: object  # its timestamp in Slack, or its record in GitHub
    thread: str  # the token of its thread's first message
    kind: str = "plain"  # or urgent, question, open, merged
    visible_at: float = 0
    is_gone: bool = False


@dataclass(frozen=True)
class Line:
    """It stands for its thread's messages from the one that it quotes to the latest."""

    lead: str
    latest: str
    text: str


@dataclass
class Write:
    """A request to post, or the post that it made."""

    key: str
    place: str
    at: float
    words: str
    remote_id: str = ""
    link: str = ""
    visible_at: float = 0
    is_there: bool = True

    @property
    def slug(self):
        return self.key.partition("/")[0]

    @property
    def edition(self):
        return self.key.rpartition("/")[0]


@dataclass
class Orders:
    """What Daybook has been told. A restore takes this back to the backup."""

    followed: dict = field(default_factory=dict)  # (slug, source): [include, since when]
    moved_back: dict = field(default_factory=dict)  # (slug, source): the earliest time
    moved_over: dict = field(default_factory=dict)  # (slug, source): the latest time
    asks: dict = field(default_factory=dict)  # key: the latest request for a repost or a fold


@dataclass
class Record:
    said: dict = field(default_factory=dict)
    orders: Orders = field(default_factory=Orders)
    reposts: dict = field(default_factory=lambda: defaultdict(list))  # key: when each was approved
    folded: Counter = field(default_factory=Counter)  # key
    attested: set = field(default_factory=set)  # keys
    given_up: dict = field(default_factory=lambda: defaultdict(list))  # slug: lines written off or vouched for
    outages: list = field(default_factory=list)  # [source, from, until]
    edits: dict = field(default_factory=lambda: defaultdict(list))  # slug: (when, its sources)
    forgotten: list = field(default_factory=list)  # (backed up at, restored at)

    def configured(self, raw, now):
        sources = {one["from"].partition(":")[2]: one["include"] for one in raw["sources"]}
        self.edits[raw["slug"]].append((now, set(sources)))
        for source, include in sources.items():
            self.orders.followed.setdefault((raw["slug"], source), [include, now])

    def copy_of_orders(self):
        return deepcopy(self.orders)

    def begin_outage(self, sources, now):
        spans = [[source, now, math.inf] for source in sources]
        self.outages += spans
        return spans


def words_of(payload):
    return payload["body"] if "body" in payload else visible_words(payload)


def lines_of(words):
    for text in words.splitlines():
        lead, _, latest = (next(iter(TOKEN.findall(part)), "") for part in text.partition(" from someone:"))
        if lead or latest:
            yield Line(lead, latest, text)


def _write(payload, at, **more):
    key = KEY.search(payload.get("body") or payload["blocks"][0]["block_id"])[1]
    return Write(key, payload.get("channel", "github"), at, words_of(payload), **more)


def requests(stage):
    """Those that a sender could not know to have come to nothing, in order."""
    services = (stage.slack, "chat.postMessage"), (stage.github, "comments.create")
    heard = [call for service, name in services for call in service.calls(name) if id(call) not in service.refused]
    return sorted((_write(call.args, call.at) for call in heard), key=lambda write: write.at)


def posts(stage):
    """Every post that ever stood at a destination, in order."""
    found = []
    for post in stage.slack.posts:
        channel, number = stage.slack.channel(post.channel), int(post.ts.replace(".", ""))
        is_there = "blocks" in channel.messages.get(number, {})
        facts = {"remote_id": post.ts, "link": stage.slack.permalink(channel, post.ts), "is_there": is_there}
        found.append(_write(post.args, post.at, visible_at=channel.lagging_until.get(number, post.at), **facts))
    for post in stage.github.posts:
        facts = {"remote_id": str(post.id), "link": post.url, "is_there": post.node_id in stage.github.nodes}
        found.append(_write({"body": post.body}, post.at, visible_at=max(post.lagging_until, post.at), **facts))
    return sorted(found, key=lambda write: write.at)
