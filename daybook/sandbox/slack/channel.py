"""A channel's messages, kept sorted so that any page costs the same."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from decimal import Decimal

from daybook.sandbox.wire import Json

MICROS = 1_000_000


def to_micros(ts: str) -> int:
    return int(Decimal(ts) * MICROS)


def to_ts(micros: int) -> str:
    return f"{micros // MICROS}.{micros % MICROS:06d}"


@dataclass(eq=False)
class Channel:
    """Set an attribute to rename or archive the channel, or `is_member` to remove or invite the bot."""

    id: str
    name: str
    created: int
    is_private: bool = False
    is_ext_shared: bool = False
    is_archived: bool = False
    is_member: bool = True
    members: list[str] = field(default_factory=list)
    dm_with: str | None = None
    messages: dict[int, Json] = field(default_factory=dict, repr=False)
    timeline: list[int] = field(default_factory=list, repr=False)
    threads: dict[int, list[int]] = field(default_factory=dict, repr=False)
    lagging_until: dict[int, float] = field(default_factory=dict, repr=False)
    _last_given: dict[int, int] = field(default_factory=dict, repr=False)

    @property
    def type(self) -> str:
        return "im" if self.dm_with else "private_channel" if self.is_private else "public_channel"

    def scope(self, action: str) -> str:
        return f"{'im' if self.dm_with else 'groups' if self.is_private else 'channels'}:{action}"

    def describe(self) -> Json:
        common = {"id": self.id, "created": self.created, "is_archived": self.is_archived, "is_im": bool(self.dm_with)}
        if self.dm_with:
            return {**common, "user": self.dm_with}
        return {
            **common,
            "name": self.name,
            "name_normalized": self.name,
            "is_channel": True,
            "is_mpim": False,
            "is_private": self.is_private,
            "is_shared": self.is_ext_shared,
            "is_ext_shared": self.is_ext_shared,
            "is_member": self.is_member,
            "num_members": len(self.members) + self.is_member,
        }

    def add(self, message: Json, at: float) -> int:
        """Store a message under the first free timestamp from `at`, even while the clock stands still."""
        wanted = round(at * MICROS)
        key = self._last_given.get(wanted, wanted - 1) + 1
        while key in self.messages:
            key += 1
        self._last_given[wanted] = key
        self.messages[key] = {"type": "message", **message, "ts": to_ts(key)}
        if "thread_ts" in message:
            insort(self.threads.setdefault(to_micros(message["thread_ts"]), []), key)
        if "thread_ts" not in message or message.get("subtype") == "thread_broadcast":
            insort(self.timeline, key)
        return key

    def change(self, ts: str, **fields: object) -> None:
        self.messages[to_micros(ts)] |= fields

    def remove(self, key: int) -> None:
        """A parent stays as a tombstone for as long as it has replies."""
        if key in self.threads:
            tombstone = {"subtype": "tombstone", "text": "This message was deleted.", "user": "USLACKBOT"}
            self.messages[key] = {"type": "message", **tombstone, "hidden": True, "ts": to_ts(key)}
            return
        message = self.messages.pop(key)
        position = bisect_left(self.timeline, key)
        if self.timeline[position : position + 1] == [key]:
            del self.timeline[position]
        if "thread_ts" in message:
            parent = to_micros(message["thread_ts"])
            self.threads[parent].remove(key)
            if not self.threads[parent]:
                del self.threads[parent]
                if self.messages[parent].get("subtype") == "tombstone":
                    self.remove(parent)

    def show(self, key: int, with_payload: bool = True) -> Json:
        """A message as the API gives it."""
        message = dict(self.messages[key])
        if replies := self.threads.get(key):
            users = list(dict.fromkeys(filter(None, (self.messages[reply].get("user") for reply in replies))))
            message |= {
                "thread_ts": message["ts"],
                "reply_count": len(replies),
                "latest_reply": to_ts(replies[-1]),
                "reply_users": users[:5],
                "reply_users_count": len(users),
            }
        if "metadata" in message and not with_payload:
            message["metadata"] = {"event_type": message["metadata"]["event_type"]}
        return message
