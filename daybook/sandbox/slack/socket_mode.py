"""Socket Mode: the connections that an app opens, and what people do with its controls."""

import json
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import Server, ServerConnection, serve

from daybook.sandbox.listener import HOST
from daybook.sandbox.slack.workspace import Workspace
from daybook.sandbox.wire import Json

ACKNOWLEDGE_WITHIN = 3.0
_HOLDS = {"timepicker": "selected_time", "datepicker": "selected_date", "plain_text_input": "value"}


class Control(NamedTuple):
    """A button, or one option of a menu."""

    label: str
    type: str
    action_id: str
    value: str


def controls_of(block: Json) -> Iterator[Control]:
    for element in (block.get("accessory", {}), *block.get("elements", ())):
        if element.get("type") == "button":
            yield Control(element["text"]["text"], "button", element["action_id"], element["value"])
        for option in element.get("options", ()):
            yield Control(option["text"]["text"], element["type"], element["action_id"], option["value"])


def initial_of(element: Json) -> list[str]:
    """What a field holds before anyone touches it."""
    typed = [element.get(f"initial_{kind}") for kind in ("value", "time", "date")]
    return [*filter(None, typed), *(option["value"] for option in element.get("initial_options", ()))]


class SocketMode:
    """Each envelope goes to the next of the open connections."""

    def __init__(self, workspace: Workspace) -> None:
        self.connections: list[ServerConnection] = []
        self._workspace, self._numbers = workspace, count(1)
        self._server: Server | None = None
        self._acknowledged: dict[str, threading.Event] = {}

    def url(self) -> str:
        if not self._server:
            self._server = serve(self._talk, HOST, 0, close_timeout=0.1)
            threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return f"ws://{HOST}:{self._server.socket.getsockname()[1]}/link?ticket={uuid.uuid4()}"

    def drop(self) -> None:
        """End every connection, as Slack does now and then."""
        for connection in list(self.connections):
            connection.close()

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server = None
        self.drop()

    def press(self, channel_id: str, message: Json, control: Control, user: str, times: int = 1) -> bool:
        """Use a control of a message, as that message was when the person saw it. False if nobody acknowledged it."""
        container = {"type": "message", "channel_id": channel_id, "message_ts": message["ts"]}
        payload = self._action(control, user) | {"container": container, "message": message}
        return all(self.send("interactive", payload) for _ in range(times))

    def open_home(self, user: str) -> bool:
        view = {"view": self._workspace.homes[user]} if user in self._workspace.homes else {}
        event = {"type": "app_home_opened", "user": user, "tab": "home", **view}
        return self.send("events_api", {"type": "event_callback", "event_id": f"Ev{uuid.uuid4().hex}", "event": event})

    def press_home(self, control: Control, user: str, typed: Mapping[str, list[str]]) -> bool:
        """`typed` holds, by action id, the fields that the person changed."""
        view, state = self._workspace.homes.get(user, {"blocks": []}), dict[str, Any]()
        for block in view["blocks"]:
            if element := block.get("element"):
                held = typed.get(element["action_id"], initial_of(element))
                if name := _HOLDS.get(element["type"]):
                    value: Json = {name: "".join(held) or None}
                else:
                    value = {"selected_options": [{"value": one} for one in held]}
                state[block["block_id"]] = {element["action_id"]: {"type": element["type"], **value}}
        shown = {"container": {"type": "view"}, "view": view | {"state": {"values": state}}}
        return self.send("interactive", self._action(control, user) | shown)

    def send(self, kind: str, payload: Json) -> bool:
        """Whether the envelope was acknowledged in time."""
        name, connections = str(uuid.uuid4()), list(self.connections)
        self._acknowledged[name] = acknowledged = threading.Event()
        try:
            if not connections:
                return False
            envelope = {"envelope_id": name, "type": kind, "payload": payload}
            connections[next(self._numbers) % len(connections)].send(json.dumps(envelope))
            return acknowledged.wait(ACKNOWLEDGE_WITHIN)
        except ConnectionClosed:
            return False
        finally:
            del self._acknowledged[name]

    def _action(self, control: Control, user: str) -> Json:
        chosen = {"value": control.value} if control.type == "button" else {"selected_option": {"value": control.value}}
        at = f"{self._workspace.now():.0f}.{uuid.uuid4().int % 10**6:06d}"
        action = {"type": control.type, "action_id": control.action_id, "action_ts": at, **chosen}
        return {"type": "block_actions", "user": {"id": user}, "actions": [action]}

    def _talk(self, connection: ServerConnection) -> None:
        self.connections.append(connection)
        with suppress(ConnectionClosed):
            connection.send(json.dumps({"type": "hello", "num_connections": len(self.connections)}))
            for text in connection:
                if acknowledged := self._acknowledged.get(json.loads(text).get("envelope_id")):
                    acknowledged.set()
        self.connections.remove(connection)
