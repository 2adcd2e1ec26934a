"""Slack's menus, buttons and fields. A label is plain text, so nothing in one is markup."""

import json
from collections.abc import Collection, Mapping
from hashlib import sha256
from typing import Any

Block = dict[str, Any]

LONGEST_LABEL = 75
MOST_OPTIONS = 100  # in a list, or in each of its groups


def label(text: str) -> Block:
    return {"type": "plain_text", "text": text[:LONGEST_LABEL]}


def menu(action: str, choices: Mapping[str, str]) -> Block:
    """`choices` gives each value's label. Slack takes five."""
    return {"type": "overflow", "action_id": action, "options": _options(choices)}


def button(text: str, action: str, value: str = "", style: str = "") -> Block:
    drawn = {"type": "button", "text": label(text), "action_id": action, "value": value or action}
    return drawn | ({"style": style} if style else {})


def buttons(*elements: Block) -> Block:
    return {"type": "actions", "elements": list(elements)}


def header(text: str) -> Block:
    return {"type": "header", "text": label(text)}


def text_field(name: str, title: str, hint: str, value: str) -> Block:
    return _field(name, title, hint, {"type": "plain_text_input", "initial_value": value})


def time_field(name: str, title: str, hint: str, value: str) -> Block:
    return _field(name, title, hint, {"type": "timepicker", "initial_time": value})


def date_field(name: str, title: str, hint: str, value: str) -> Block:
    return _field(name, title, hint, {"type": "datepicker", "initial_date": value})


def checkboxes(name: str, title: str, hint: str, choices: Mapping[str, str], chosen: Collection[str]) -> Block:
    """Slack takes ten."""
    ticked = _options({value: text for value, text in choices.items() if value in chosen})
    return _field(name, title, hint, {"type": "checkboxes", "options": _options(choices), "initial_options": ticked})


def picker(name: str, title: str, hint: str, choices: Mapping[str, str], chosen: Collection[str]) -> Block:
    """A searchable list. What is chosen comes first, so that Slack's limit never drops it."""
    options = sorted(_options(choices), key=lambda option: option["value"] not in chosen)[: MOST_OPTIONS**2]
    groups = [
        {"label": label(f"From {options[at]['text']['text']}"), "options": options[at : at + MOST_OPTIONS]}
        for at in range(0, len(options), MOST_OPTIONS)
    ]
    listed = {"option_groups": groups} if len(groups) > 1 else {"options": options}
    ticked = [option for option in options if option["value"] in chosen]
    return _field(name, title, hint, {"type": "multi_static_select", **listed, "initial_options": ticked})


def _options(choices: Mapping[str, str]) -> list[Block]:
    return [{"text": label(text), "value": value} for value, text in choices.items()]


def _field(name: str, title: str, hint: str, element: Block) -> Block:
    """Slack keeps what was typed for as long as the block's id stays, so the id changes with the stored value."""
    element = {key: value for key, value in element.items() if value} | {"action_id": name}
    stored = json.dumps([value for key, value in element.items() if key.startswith("initial")])
    return {
        "type": "input",
        "block_id": f"{name}:{sha256(stored.encode()).hexdigest()[:12]}",
        "label": label(title),
        "element": element,
        "optional": True,
    } | ({"hint": {"type": "plain_text", "text": hint}} if hint else {})
