"""Slack's Web API methods, over a workspace."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from math import ceil
from re import fullmatch
from typing import Any

from daybook.sandbox.slack.channel import MICROS, Channel, to_micros
from daybook.sandbox.slack.posts import Post, check_view, is_set, to_messages, valid_metadata
from daybook.sandbox.slack.socket_mode import SocketMode
from daybook.sandbox.slack.workspace import Workspace
from daybook.sandbox.wire import Json, Refused, Request, Response

END_OF_TIME = 10**18


class Slack(Workspace):
    """Calls are named as Slack names its methods, such as "chat.postMessage"."""

    @property
    def url(self) -> str:
        return f"{self.origin}/api/"

    @cached_property
    def sockets(self) -> SocketMode:
        return SocketMode(self)

    def stop(self) -> None:
        super().stop()
        self.sockets.close()

    def _route(self, method: str, path: str) -> tuple[str, Json]:
        return path.rpartition("/")[2], {}

    def _headers(self) -> dict[str, str]:
        return {"x-oauth-scopes": ",".join(sorted(self.scopes))}

    def _refuse(self, request: Request, refusal: Refused) -> Response:
        return Response({"ok": False, "error": refusal.code, **refusal.details})

    def _limit(self, request: Request, seconds: int) -> Response:
        return Response({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": str(seconds)})

    def _apply(self, request: Request) -> Response:
        if request.name not in METHODS:
            raise Refused("unknown_method")
        if not request.token:
            raise Refused("not_authed")
        if self.dead_token or request.token != (self.app_token if request.name.startswith("apps.") else self.token):
            raise Refused("invalid_auth")
        if seconds := self._wait_for_allowance(request.name):
            self.limited.append(request.name)
            return self._limit(request, seconds)
        return Response({"ok": True, **METHODS[request.name](self, request.args)})

    def _wait_for_allowance(self, method: str) -> int:
        if method not in self.per_minute:
            return 0
        now = self.now()
        recent = self.accepted[method] = [at for at in self.accepted.get(method, []) if now - 60 < at <= now]
        if len(recent) >= self.per_minute[method]:
            return ceil(recent[0] + 60 - now)
        recent.append(now)
        return 0

    def _need(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Refused("missing_scope", needed=scope, provided=",".join(sorted(self.scopes)))

    def _find(self, args: Json) -> Channel:
        channel = self.channels.get(args.get("channel", ""))
        if channel is None or (channel.is_private and not channel.is_member):
            raise Refused("channel_not_found")
        return channel

    def _readable(self, args: Json) -> Channel:
        channel = self._find(args)
        self._need(channel.scope("history"))
        if not channel.is_member:
            raise Refused("not_in_channel")
        return channel

    def _page_size(self, args: Json) -> int:
        return min(int(args.get("limit") or 0) or 100, self.page_cap)

    def _cursor(self, position: int) -> str:
        return f"next:{position}:{round(self.now() * MICROS)}"

    def _position(self, args: Json) -> int | None:
        if not args.get("cursor"):
            return None
        cursor = fullmatch(r"next:(\d+):(\d+)", args["cursor"])
        lifetime = self.cursor_lifetime
        if not cursor or (lifetime is not None and round(self.now() * MICROS) - int(cursor[2]) >= lifetime * MICROS):
            raise Refused("invalid_cursor")
        return int(cursor[1])

    def _listing(self, name: str, everything: list[Any], args: Json) -> Json:
        start = self._position(args) or 0
        end = start + self._page_size(args)
        cursor = self._cursor(end) if end < len(everything) else ""
        return {name: everything[start:end], "response_metadata": {"next_cursor": cursor}}

    def _kept_since(self) -> int:
        return 0 if self.retention is None else round((self.now() - self.retention) * MICROS)

    def _lags(self, channel: Channel, key: int) -> bool:
        return bool(self.history_lag) and channel.lagging_until.get(key, 0) > self.now()

    def _page(self, channel: Channel, keys: list[int], args: Json, forward: bool) -> tuple[list[int], Json]:
        """One page of the sorted keys within the bounds, and the fields that say how to go on."""
        margin = 0 if is_set(args.get("inclusive")) else 1
        oldest, latest = _bound(args, "oldest", 0), _bound(args, "latest", END_OF_TIME)
        if oldest is None or latest is None:
            return [], {"has_more": False}
        low, high = max(oldest + margin, self._kept_since()), latest - margin
        if (position := self._position(args)) is not None:
            low, high = (max(low, position), high) if forward else (low, min(high, position))
        span = range(bisect_left(keys, low), bisect_right(keys, high))
        shown = (keys[index] for index in (span if forward else span[::-1]) if not self._lags(channel, keys[index]))
        page = list(islice(shown, self._page_size(args)))
        following = next(shown, None)
        more: Json = {"has_more": following is not None}
        if following is not None and not self.omits_cursors:
            more["response_metadata"] = {"next_cursor": self._cursor(following)}
        return page, more

    def _history(self, args: Json) -> Json:
        channel = self._readable(args)
        forward = bool(_bound(args, "oldest", 0)) and not args.get("latest")
        page, more = self._page(channel, channel.timeline, args, forward)
        with_payload = is_set(args.get("include_all_metadata"))
        messages = [channel.show(key, with_payload) for key in sorted(page, reverse=True)]
        return {"messages": messages, **more, **({"is_limited": True} if self.is_limited else {})}

    def _replies(self, args: Json) -> Json:
        channel = self._readable(args)
        parent = _key(channel, args.get("ts"))
        if parent is None or parent < self._kept_since() or self._lags(channel, parent):
            raise Refused("thread_not_found")
        if self.loses_orphaned_threads and channel.messages[parent].get("subtype") == "tombstone":
            raise Refused("thread_not_found")
        page, more = self._page(channel, channel.threads.get(parent, []), args, forward=True)
        with_payload = is_set(args.get("include_all_metadata"))
        return {"messages": [channel.show(key, with_payload) for key in (parent, *page)], **more}

    def _auth_test(self, args: Json) -> Json:
        team = {"url": self.team_url, "team": "Sandbox", "team_id": self.team_id}
        return {**team, "user": "daybook", "user_id": self.bot_user_id, "bot_id": self.bot_id}

    def _conversations(self, args: Json, joined_only: bool = False) -> Json:
        types = [name.strip() for name in args.get("types", "public_channel").split(",")]
        scopes = {"public_channel": "channels:read", "private_channel": "groups:read"}
        for name in types:
            self._need(scopes.get(name, f"{name}:read"))
        channels = [
            channel.describe()
            for channel in self.channels.values()
            if channel.type in types
            and (channel.is_member or not (joined_only or channel.is_private))
            and ("user" not in args or args["user"] in channel.members)
            and not (channel.is_archived and is_set(args.get("exclude_archived")))
        ]
        return self._listing("channels", channels, args)

    def _joined(self, args: Json) -> Json:
        listing = self._conversations(args, joined_only="user" not in args)
        for channel in listing["channels"]:
            # Slack leaves these two out of this one method.
            channel.pop("is_member", None)
            channel.pop("num_members", None)
        return listing

    def _info(self, args: Json) -> Json:
        channel = self._find(args)
        self._need(channel.scope("read"))
        return {"channel": channel.describe()}

    def _members(self, args: Json) -> Json:
        channel = self._find(args)
        self._need(channel.scope("read"))
        return self._listing("members", channel.members + [self.bot_user_id] * channel.is_member, args)

    def _open(self, args: Json) -> Json:
        self._need("im:write")
        user = args.get("users", "")
        if user not in self.people:
            raise Refused("user_not_found")
        channel_id = next((one.id for one in self.channels.values() if one.dm_with == user), f"D{user[1:]}")
        if channel_id not in self.channels:
            self.add_channel(user, id=channel_id, dm_with=user, is_private=True, members=[user])
        return {"channel": {"id": channel_id}}

    def _user(self, args: Json) -> Json:
        self._need("users:read")
        if args.get("user") not in self.people:
            raise Refused("user_not_found")
        return {"user": self.people[args["user"]]}

    def _users(self, args: Json) -> Json:
        self._need("users:read")
        return self._listing("members", list(self.people.values()), args)

    def _usergroups(self, args: Json) -> Json:
        self._need("usergroups:read")
        hidden = () if is_set(args.get("include_users")) else ("users",)
        return {"usergroups": [{name: group[name] for name in group if name not in hidden} for group in self.groups]}

    def _post(self, args: Json) -> Json:
        self._need("chat:write")
        channel = self._find(args)
        if channel.is_archived:
            raise Refused("is_archived")
        if not channel.is_member:
            raise Refused("not_in_channel")
        messages, metadata = to_messages(args), valid_metadata(args)
        warning = {}
        if metadata and not self.drops_metadata:
            messages[0]["metadata"] = metadata
        elif args.get("metadata"):
            warning = {"warning": "invalid_metadata_schema"}
        # A reply to a message that is gone lands in the channel itself.
        thread_ts = args["thread_ts"] if _key(channel, args.get("thread_ts")) else None
        sender = {"user": self.bot_user_id, "bot_id": self.bot_id, "broadcast": is_set(args.get("reply_broadcast"))}
        for message in messages:
            ts = self.say(channel, **{**message, **sender, "thread_ts": thread_ts})
            self.posts.append(Post(channel.id, self.now(), args, self.message(channel, ts)))
        return {"channel": channel.id, "ts": ts, "message": self.posts[-1].message, **warning}

    def _update(self, args: Json) -> Json:
        self._need("chat:write")
        channel = self._find(args)
        if (key := _key(channel, args.get("ts"))) is None:
            raise Refused("message_not_found")
        if channel.messages[key].get("bot_id") != self.bot_id:
            raise Refused("cant_update_message")
        fields = to_messages(args)[0]
        if (metadata := valid_metadata(args)) and not self.drops_metadata:
            fields["metadata"] = metadata
        self.edit(channel, args["ts"], **fields)
        return {"channel": channel.id, "ts": args["ts"]}

    def _whisper(self, args: Json) -> Json:
        self._need("chat:write")
        self.whispers.append(Post(self._find(args).id, self.now(), args, to_messages(args)[0]))
        return {}

    def _publish(self, args: Json) -> Json:
        if args.get("user_id") not in self.people:
            raise Refused("user_not_found")
        check_view(args["view"])
        self.homes[args["user_id"]] = args["view"]
        return {"view": args["view"]}

    def _connect(self, args: Json) -> Json:
        return {"url": self.sockets.url()}

    def _delete(self, args: Json) -> Json:
        self._need("chat:write")
        channel = self._find(args)
        key = _key(channel, args.get("ts"))
        if key is None:
            raise Refused("message_not_found")
        if channel.messages[key].get("bot_id") != self.bot_id:
            raise Refused("cant_delete_message")
        channel.remove(key)
        return {"channel": channel.id, "ts": args["ts"]}


def _bound(args: Json, name: str, default: int) -> int | None:
    """None for a bound with over six decimals, which Slack answers with an empty success."""
    text = str(args.get(name) or 0)
    if not fullmatch(r"\d+(\.\d+)?", text):
        raise Refused(f"invalid_ts_{name}")
    return None if len(text.partition(".")[2]) > 6 else to_micros(text) or default


def _key(channel: Channel, ts: object) -> int | None:
    if isinstance(ts, str) and fullmatch(r"\d+\.\d{6}", ts) and to_micros(ts) in channel.messages:
        return to_micros(ts)
    return None


METHODS: dict[str, Callable[[Slack, Json], Json]] = {
    "apps.connections.open": Slack._connect,
    "auth.test": Slack._auth_test,
    "chat.delete": Slack._delete,
    "chat.postEphemeral": Slack._whisper,
    "chat.postMessage": Slack._post,
    "chat.update": Slack._update,
    "conversations.history": Slack._history,
    "conversations.info": Slack._info,
    "conversations.list": Slack._conversations,
    "conversations.members": Slack._members,
    "conversations.open": Slack._open,
    "conversations.replies": Slack._replies,
    "usergroups.list": Slack._usergroups,
    "users.conversations": Slack._joined,
    "users.info": Slack._user,
    "users.list": Slack._users,
    "views.publish": Slack._publish,
}
