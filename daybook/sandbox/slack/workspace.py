"""A workspace's state, its switches, and what people do in it."""

from collections.abc import Sequence
from typing import Any

from daybook.sandbox.server import Clock, Server, wall_clock
from daybook.sandbox.slack.channel import Channel, to_micros
from daybook.sandbox.slack.posts import Post
from daybook.sandbox.wire import Json

SCOPES = (
    *("channels:history", "channels:read", "groups:history", "groups:read"),
    *("im:history", "im:read", "im:write", "chat:write", "users:read", "usergroups:read"),
)


def table(*rows: Sequence[str | int]) -> Json:
    """The attachment of a pasted table."""
    kinds = {str: "raw_text", int: "raw_number"}
    cells = [[{"type": kinds[type(cell)], "text": str(cell)} for cell in row] for row in rows]
    return {"fallback": "[no preview available]", "blocks": [{"type": "table", "rows": cells}]}


def preview(title: str, text: str) -> Json:
    """The attachment that an app adds under a link. Unlike Slack's own previews, it has no `original_url`."""
    return {"is_app_unfurl": True, "title": title, "text": text, "fallback": title}


def forwarded(author: str, text: str) -> Json:
    """The attachment that holds a forwarded message."""
    return {"is_share": True, "is_msg_unfurl": True, "author_id": author, "text": text, "fallback": text}


class Workspace(Server):
    """Actions take a channel, its id or its name, and `ago` is in seconds."""

    token = "xoxb-sandbox"
    app_token = "xapp-sandbox"
    team_id = "T0SANDBOX"
    team_url = "https://sandbox.slack.example/"
    bot_user_id = "U0DAYBOOK"
    bot_id = "B0DAYBOOK"

    def __init__(self, clock: Clock = wall_clock, *, skew: float = 0, latency: float = 0) -> None:
        super().__init__(clock, skew, latency)
        self.channels: dict[str, Channel] = {}
        self.people: dict[str, Json] = {}
        self.groups: list[Json] = []
        self.posts: list[Post] = []
        self.homes: dict[str, Json] = {}  # each person's Home tab
        self.whispers: list[Post] = []  # messages that only `args["user"]` saw
        self.scopes = set(SCOPES)
        self.page_cap = 999
        # By method, the calls that are accepted in any 60 seconds. The rest are refused, and listed in `limited`.
        self.per_minute: dict[str, int] = {}
        self.accepted: dict[str, list[float]] = {}
        self.limited: list[str] = []
        # Seconds for which a new message is missing from reads. Zero shows every message at once.
        self.history_lag = 0.0
        # Seconds of history that reads return. Nothing marks the cut unless `is_limited` is set too.
        self.retention: float | None = None
        self.is_limited = False
        self.cursor_lifetime: float | None = None
        self.omits_cursors = False
        self.drops_metadata = False
        # Whether a deleted parent gives `thread_not_found` rather than its tombstone and replies.
        self.loses_orphaned_threads = False
        self.add_person("daybook", id=self.bot_user_id, is_bot=True)

    def add_channel(self, name: str, *, id: str | None = None, **attributes: Any) -> Channel:
        with self.lock:
            channel = Channel(id or f"C{len(self.channels) + 1:010d}", name, int(self.now()), **attributes)
            self.channels[channel.id] = channel
            return channel

    def channel(self, which: Channel | str) -> Channel:
        if isinstance(which, Channel):
            return which
        with self.lock:
            return self.channels.get(which) or {each.name: each for each in self.channels.values()}[which.lstrip("#")]

    def add_person(self, name: str, *, id: str | None = None, real_name: str = "", **fields: Any) -> str:
        with self.lock:
            id = id or f"U{len(self.people):010d}"
            real_name = real_name or name.title()
            self.people[id] = {
                "id": id,
                "team_id": self.team_id,
                "name": name,
                "real_name": real_name,
                "profile": {"display_name": name, "real_name": real_name},
                "deleted": False,
                "is_bot": False,
                **fields,
            }
            return id

    def add_group(self, handle: str, users: list[str], *, id: str | None = None) -> str:
        id = id or f"S{len(self.groups) + 1:010d}"
        self.groups.append({"id": id, "handle": handle, "name": handle, "users": users, "user_count": len(users)})
        return id

    def say(
        self,
        channel: Channel | str,
        text: str,
        user: str | None = "U0SOMEONE",
        *,
        thread_ts: str | None = None,
        broadcast: bool = False,
        ago: float = 0,
        **fields: Any,
    ) -> str:
        """Write a message, or with `thread_ts` a reply, and return its timestamp."""
        channel = self.channel(channel)
        message = {"text": text, **({"user": user} if user else {}), **fields}
        with self.lock:
            at = self.now() - ago
            if thread_ts:
                parent = channel.messages[to_micros(thread_ts)]
                message["thread_ts"] = parent.get("thread_ts", thread_ts)
                at = max(at, float(thread_ts))
                if broadcast:
                    message["subtype"] = "thread_broadcast"
            key = channel.add(message, at)
            if self.history_lag:
                channel.lagging_until[key] = self.now() + self.history_lag
            return str(channel.messages[key]["ts"])

    def say_as_bot(self, channel: Channel | str, text: str, name: str = "alerts", **fields: Any) -> str:
        """Write as integrations do: no user, no text, and the content in an attachment."""
        bot = {"subtype": "bot_message", "bot_id": f"B0{name.upper()}", "username": name}
        return self.say(channel, "", None, **{**bot, "attachments": [{"text": text, "fallback": text}], **fields})

    def submit_form(self, channel: Channel | str, workflow: str, user: str, answer: str, **fields: Any) -> str:
        """A workflow posts as a bot, and names the person who filled its form in."""
        bot = {"subtype": "bot_message", "bot_id": "B0WORKFLOW", "username": workflow, "workflow_id": "Wf0SANDBOX"}
        return self.say(channel, f"*Request from* <@{user}>\n{answer}", None, **{**bot, **fields})

    def send_email(self, channel: Channel | str, subject: str, body: str, **fields: Any) -> str:
        """An email to a channel's address arrives from Slackbot, as a file."""
        email = {"filetype": "email", "name": subject, "title": subject, "subject": subject, "plain_text": body}
        return self.say(channel, "", "USLACKBOT", bot_id="B0EMAIL", username="Email", files=[email], **fields)

    def message(self, channel: Channel | str, ts: str) -> Json:
        with self.lock:
            return self.channel(channel).show(to_micros(ts))

    def messages(self, channel: Channel | str) -> list[Json]:
        """What the channel really holds, replies included, oldest first."""
        channel = self.channel(channel)
        with self.lock:
            return [channel.show(key) for key in sorted(channel.messages)]

    def edit(self, channel: Channel | str, ts: str, text: str, **fields: Any) -> None:
        with self.lock:
            edited = {"user": self.message(channel, ts).get("user"), "ts": f"{self.now():.6f}"}
            self.channel(channel).change(ts, text=text, edited=edited, **fields)

    def react(self, channel: Channel | str, ts: str, emoji: str, user: str = "U0SOMEONE") -> None:
        with self.lock:
            users = {each["name"]: each["users"] for each in self.message(channel, ts).get("reactions", [])}
            users[emoji] = list(dict.fromkeys([*users.get(emoji, []), user]))
            reactions = [{"name": name, "users": who, "count": len(who)} for name, who in users.items()]
            self.channel(channel).change(ts, reactions=reactions)

    def delete(self, channel: Channel | str, ts: str) -> None:
        with self.lock:
            self.channel(channel).remove(to_micros(ts))

    def permalink(self, channel: Channel | str, ts: str) -> str:
        channel = self.channel(channel)
        link = f"{self.team_url}archives/{channel.id}/p{ts.replace('.', '')}"
        parent = channel.messages.get(to_micros(ts), {}).get("thread_ts")
        return f"{link}?thread_ts={parent}&cid={channel.id}" if parent else link

    def posts_in(self, channel: Channel | str) -> list[Post]:
        channel_id = self.channel(channel).id
        return [post for post in self.posts if post.channel == channel_id]

    def times_posted(self, words: str) -> int:
        """How many of the bot's posts showed these words."""
        return sum(words in post.words for post in self.posts)
