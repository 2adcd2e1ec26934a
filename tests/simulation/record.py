"""What the judge knows: what people said and decided, and what the services received. None of it is the ledger's."""

import math
import re
from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field

from briefs.delivery import keys
from daybook.sandbox import visible_words

TOKEN = re.compile(r"\b[mp]\d+x\b")
KEY = re.compile(r"daybook:([\w./-]+/(?:post|reply))")
MARKDOWN = re.compile(r"[`\[]|\]\(\S*?\)")
ALERTS = re.compile(r"(#[a-z]+)(?:-old)?: (\d+) messages?\b")
UNCLEAR_ERROR = "internal_error"
CLOCK_ERROR = 1800  # seconds, which is more than any world's
RESCAN = 30 * 86400  # how far back every read of a channel looks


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
            tap = self.stage.tap
            send = _write(request.args, request.at, process_began=tap.began_at, committed_at=tap.committed_at)
            self.stage.record.sends.append(send)
            self.stage.note(f"  sends {send.key} {TOKEN.findall(send.words)}")
        return request

    def _refuse(self, request, refusal):
        if refusal.code != UNCLEAR_ERROR and request.at == self.now():  # nobody hears the answer to a late one
            self.refused.add(id(request))
        return super()._refuse(request, refusal)

    def _limit(self, request, seconds):
        self.refused.add(id(request))
        return super()._limit(request, seconds)


class History:
    """The values that something has had."""

    def __init__(self, *first):
        self.changes = [(-math.inf, value) for value in first]

    def set(self, now, value):
        self.changes.append((now, value))

    @property
    def latest(self):
        return self.changes[-1][1]

    def during(self, start, end):
        before = [value for at, value in self.changes if at < start]
        return before[-1:] + [value for at, value in self.changes if start <= at <= end]


@dataclass(frozen=True)
class Setup:
    """A brief's settings. Places are spelt without their service."""

    destination: str
    includes: dict  # by source name
    shared: set  # names and channel ids
    reader: bool
    paused: bool
    archived: bool


@dataclass(frozen=True)
class Replacement:
    """A channel's name has passed from one id to another."""

    name: str
    old: str
    new: str
    at: float
    is_deleted: bool


@dataclass
class Snooze:
    at: float
    wakes: float
    given_up: int  # how many texts the brief had given up by then


@dataclass
class Said:
    """A message or a pull request. Its token appears nowhere else."""

    token: str
    source: str  # the name
    place: str  # its channel's id, or its repository's name
    at: float
    handle: object  # its timestamp in Slack, or its record in GitHub
    thread: str  # the token of its thread's first message
    kind: str = "plain"  # or urgent, question, mention, alert, open, merged
    visible_at: float = 0
    readable_from: float = 0  # when the oldest process that could read it began
    gone_at: float = math.inf

    @property
    def is_gone(self):
        return self.gone_at < math.inf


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
    process_began: float = 0
    committed_at: float = 0  # when that process last committed anything

    @property
    def slug(self):
        return self.key.partition("/")[0]

    @property
    def edition(self):
        return self.key.rpartition("/")[0]

    @property
    def is_post(self):
        return self.key.endswith("/post")

    @property
    def began(self):
        """The earliest time at which its run can have begun."""
        return keys.parse(self.key).moment.timestamp() - CLOCK_ERROR

    @property
    def warnings(self):
        return "".join(text for text in self.words.splitlines() if "not be read" in text or "catching up" in text)


@dataclass
class Orders:
    """What Daybook has been told. A restore takes this back to the backup."""

    followed: dict = field(default_factory=dict)  # (slug, source): since when
    moved_back: dict = field(default_factory=dict)  # (slug, place): the earliest time
    moved_over: dict = field(default_factory=dict)  # (slug, place): the latest time
    snoozes: dict = field(default_factory=dict)  # (slug, token): the latest snooze
    asks: dict = field(default_factory=dict)  # key: the latest request for a repost or a fold


@dataclass
class Record:
    said: dict = field(default_factory=dict)
    orders: Orders = field(default_factory=Orders)
    reposts: dict = field(default_factory=lambda: defaultdict(list))  # key: when each was approved
    folded: Counter = field(default_factory=Counter)  # key
    attested: set = field(default_factory=set)  # keys
    given_up: dict = field(default_factory=lambda: defaultdict(list))  # slug: texts written off, vouched for or snoozed
    outages: list = field(default_factory=list)  # [source, from, until]
    setups: dict = field(default_factory=lambda: defaultdict(History))  # by slug
    readers: dict = field(default_factory=lambda: defaultdict(lambda: History(None)))  # place: members; None if public
    replacement: Replacement | None = None
    forgotten: list = field(default_factory=list)  # (backed up at, restored at)
    sends: list = field(default_factory=list)  # every request to post, even a refused one

    def configured(self, raw, now):
        spelt = {one["from"].partition(":")[2]: one for one in raw["sources"]}
        includes = {name: one["include"] for name, one in spelt.items() if not name.startswith("C")}
        shared = {name for name, one in spelt.items() if one.get("share_private")}
        flags = (bool(raw.get(key)) for key in ("reader", "paused", "archived"))
        self.setups[raw["slug"]].set(now, Setup(raw["destination"].partition(":")[2], includes, shared, *flags))
        for source in includes:
            self.orders.followed.setdefault((raw["slug"], source), now)

    def followed_throughout(self, write):
        """The sources that its brief had from its slot until it was sent."""
        history = self.setups[write.slug]
        if history.changes[0][0] >= write.began:
            return set()
        return set.intersection(*(set(setup.includes) for setup in history.during(write.began, write.at + 1)))

    def is_in_deleted_channel(self, said):
        return bool(self.replacement) and self.replacement.is_deleted and self.replacement.old == said.place

    def was_shut(self, said, start, end):
        """Whether its source was closed to Daybook at some time in this span."""
        if self.is_in_deleted_channel(said) and self.replacement.at <= end:
            return True
        return any(source == said.source and since <= end and start <= until for source, since, until in self.outages)

    def copy_of_orders(self):
        return deepcopy(self.orders)

    def begin_outage(self, sources, now):
        spans = [[source, now, math.inf] for source in sources]
        self.outages += spans
        return spans


def words_of(payload):
    return MARKDOWN.sub("", payload["body"]) if "body" in payload else visible_words(payload)


def lines_of(words):
    for text in words.splitlines():
        lead, _, latest = (next(iter(TOKEN.findall(part)), "") for part in text.partition(" from someone:"))
        if (lead or latest) and not ALERTS.search(text):
            yield Line(lead, latest, text)


def alerts_counted(words, source):
    return sum(int(count) for name, count in ALERTS.findall(words) if name == source)


def quoted(stage, text):
    return [stage.record.said[token] for token in dict.fromkeys(TOKEN.findall(text)) if token in stage.record.said]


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
