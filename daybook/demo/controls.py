"""What the sandbox page can see and do. It runs in the sandbox's process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from daybook.demo.mailer import Shop
from daybook.demo.world import CHANNELS, DESTINATION, World
from daybook.sandbox import Channel, Fault, Request
from daybook.sandbox.server import Server
from daybook.sandbox.slack.channel import to_micros
from daybook.sandbox.slack.socket_mode import Control, controls_of
from ledger.errors import Refused

MOST_MESSAGES = 12
SECONDS_FOR_AN_ANSWER = 5


class Mechanism(Protocol):
    def is_on(self) -> bool: ...

    def turn(self, on: bool) -> None: ...


@dataclass
class Condition:
    """An attribute, and its value when things are wrong."""

    subject: object
    attribute: str
    wrong: bool

    def is_on(self) -> bool:
        return bool(getattr(self.subject, self.attribute) == self.wrong)

    def turn(self, on: bool) -> None:
        setattr(self.subject, self.attribute, self.wrong == on)


@dataclass
class Scripted:
    """A fault. It turns itself off once it is spent, unless it still holds a call back."""

    server: Server
    script: Callable[[], Fault]
    fault: Fault | None = None

    def is_on(self) -> bool:
        return bool(self.fault and (not self.fault.spent or (self.fault.late and self.server.held)))

    def turn(self, on: bool) -> None:
        if on:
            self.fault = self.script()
        elif self.fault:
            self.fault.times = 0
            if self.fault.late:
                self.server.apply_held()


@dataclass(frozen=True)
class Switch:
    label: str
    outcome: str
    mechanism: Mechanism


def _is_an_editions_post(call: Request) -> bool:
    return str(call.args.get("metadata", {}).get("event_payload", {}).get("key")).endswith("/post")


def _named(name: str, view: dict[str, Any]) -> Control:
    offered = (control for block in view.get("blocks", ()) for control in controls_of(block))
    if not (control := next((one for one in offered if f"{one.action_id} {one.value}" == name), None)):
        raise Refused("That control is no longer there. Look again.")
    return control


class Controls:
    def __init__(self, world: World, shop: Shop) -> None:
        self.world, self.slack, self.shop = world, world.slack, shop
        slack, github = world.slack, world.github

        def next_post() -> Fault:
            return slack.on("chat.postMessage", _is_an_editions_post)

        self._switches = {
            "lose-answer": Switch(
                "Lose the answer to the next post",
                "Daybook reads the channel back, finds the post, and sends nothing twice.",
                Scripted(slack, lambda: next_post().apply().hang_up()),
            ),
            "lose-post": Switch(
                "Lose the next post",
                "It stays uncertain until people decide.",
                Scripted(slack, lambda: next_post().hang_up()),
            ),
            "hold-post": Switch(
                "Hold the next post back",
                "It lands when you turn this off. Repost it first to get a duplicate.",
                Scripted(slack, lambda: next_post().apply_late()),
            ),
            "rate-limit": Switch(
                "Rate-limit the next post",
                "Daybook waits the 15 seconds that Slack asks for.",
                Scripted(slack, lambda: next_post().rate_limit(15)),
            ),
            "archive": Switch(
                f"Archive #{DESTINATION}",
                "The team’s post is rejected, and nothing in it counts as reported.",
                Condition(slack.channel(DESTINATION), "is_archived", True),
            ),
            "remove-bot": Switch(
                "Remove the bot from #deploys",
                "The brief says so, and that bookmark stays where it is.",
                Condition(slack.channel("deploys"), "is_member", False),
            ),
            "github-down": Switch(
                "Take GitHub down",
                "The brief goes out with Slack’s news, and names what it could not read.",
                Scripted(github, lambda: github.on("*", times=None).html(503)),
            ),
            "crash-job": Switch(
                "Crash the invoices job",
                "Its next run dies just after mailing. That effect becomes uncertain, and is not mailed again.",
                Condition(shop, "crashes", True),
            ),
        }

    def switches(self) -> list[dict[str, object]]:
        return [
            {"name": name, "label": switch.label, "outcome": switch.outcome, "is_on": switch.mechanism.is_on()}
            for name, switch in self._switches.items()
        ]

    def turn(self, name: str, on: bool) -> None:
        if not (switch := self._switches.get(name)):
            raise Refused("There is no such switch. Reload the page and try again.")
        if switch.mechanism.is_on() != on:
            switch.mechanism.turn(on)

    def say(self, channel: str, person: str, text: str) -> None:
        self.world.say(channel, person, text)

    def press(self, channel_id: str, ts: str, control: str, user: str) -> None:
        held = self.slack.messages(channel_id) if channel_id in self.slack.channels else []
        message = next((one for one in held if one["ts"] == ts), {})
        chosen, whispers = _named(control, message), len(self.slack.whispers)
        self._await(lambda: self.slack.sockets.press(channel_id, message, chosen, user), "chat.update")
        if len(self.slack.whispers) > whispers:
            raise Refused(self.slack.whispers[-1].words)

    def home(self, user: str, control: str, typed: dict[str, list[str]]) -> list[dict[str, Any]]:
        """Open the Home tab, or press one of its controls, and give the blocks that it then has."""
        if control:
            view = self.slack.homes.get(user, {"blocks": []})
            names = [block["element"]["action_id"] for block in view["blocks"] if "element" in block]
            chosen, fields = _named(control, view), {name: typed.get(name, []) for name in names}
            self._await(lambda: self.slack.sockets.press_home(chosen, user, fields), "views.publish")
        else:
            self._await(lambda: self.slack.sockets.open_home(user), "views.publish")
        return list(self.slack.homes.get(user, {}).get("blocks", ()))

    def _await(self, send: Callable[[], bool], answer: str) -> None:
        """So that the page which is drawn next has the result. A refusal comes as a whisper."""
        before, end = len(self.slack.answered), time.monotonic() + SECONDS_FOR_AN_ANSWER
        if not send():
            raise Refused("Daybook’s listener is not connected. Try again in a moment.")
        while {answer, "chat.postEphemeral"}.isdisjoint(self.slack.answered[before:]) and time.monotonic() < end:
            time.sleep(0.02)

    def run_job(self) -> None:
        self.shop.sell_and_start_the_job()

    def channels(self) -> dict[str, str]:
        """Names by id, destinations first."""
        with self.slack.lock:
            ordered = sorted(self.slack.channels.values(), key=lambda channel: channel.name in CHANNELS)
        return {channel.id: self._name(channel) for channel in ordered}

    def messages(self, channel_id: str, linked: str) -> list[dict[str, Any]]:
        """The latest threads as the channel really holds them, newest first; or the one that a link points into."""
        channel = self.slack.channels[channel_id]
        with self.slack.lock:
            found = channel.messages.get(int(linked)) if linked else None
            keys = [to_micros(found.get("thread_ts") or found["ts"])] if found else channel.timeline[-MOST_MESSAGES:]
            return [
                self._message(channel, key)
                | {"replies": [self._message(channel, reply) for reply in channel.threads.get(key, [])]}
                for key in reversed(keys)
            ]

    def _message(self, channel: Channel, key: int) -> dict[str, Any]:
        return channel.show(key) | {"is_hidden": channel.lagging_until.get(key, 0) > self.slack.now()}

    def _name(self, channel: Channel) -> str:
        person = self.slack.people.get(channel.dm_with or "")
        return f"{person['profile']['display_name']}’s DM" if person else f"#{channel.name}"
