"""Request bodies, made from the calls' own fields. pydantic checks the types, and each call its values."""

import dataclasses
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from daybook.jobs import calls

_NAME = {"pattern": "^[A-Za-z0-9_-]{1,64}$"}
_POSITION = f"Any JSON value of up to {calls.LARGEST_POSITION:,} characters. It is stored, and never compared."


def _text(longest: int) -> dict[str, Any]:
    return {"minLength": 1, "maxLength": longest}


# What the OpenAPI description says of each field.
_DESCRIBED: dict[str, tuple[str, dict[str, Any]]] = {
    "run": ("The run's name, which you choose: a UUID will do.", _NAME),
    "block": ("The name of one read of a source, which you choose.", _NAME),
    "attempt": ("The name of one attempt to send, which you choose. Use a new one for each offer of a key.", _NAME),
    "job": ("The slug of the token's job.", _text(64)),
    "source": ("The source's lasting name in this job.", _text(200)),
    "key": ("The effect's lasting name in this job.", _text(calls.LONGEST_KEY)),
    "remote_id": ("The destination's id for the effect.", _text(calls.LONGEST_ID)),
    "reason": ("Why, for a reviewer.", _text(calls.LONGEST_REASON)),
    "error": ("What went wrong, for a reviewer.", _text(calls.LONGEST_REASON)),
    "start": (f"Where the very first read begins. {_POSITION}", {}),
    "position": (_POSITION, {}),
    "payload": (f"What reviewers see: any JSON value of up to {calls.LARGEST_PAYLOAD:,} characters.", {}),
    "number": ("1 for the block's first move, then 2, and so on.", {"minimum": 1}),
    "attempts": ("`attempts` from the answer that asked for this look, or 0 for a new key.", {"minimum": 0}),
    "doubt_after": ("Seconds until an attempt with no report is uncertain.", {"maximum": calls.LONGEST_DOUBT}),
    "idempotent_for": ("Seconds for which the destination honours the key.", {"maximum": calls.LONGEST_WINDOW}),
    "can_look": ("Whether you can look for the key at the destination. The answer may then be `look`.", {}),
    "is_word": ("Whether this rests on an agent's word, and not on the destination's answer.", {}),
}


class Problem(BaseModel):
    detail: str


def body_of(kind: type) -> type[BaseModel]:
    """It is strict, since a misspelt `idempotent_for` or a `"false"` must not pass for something else."""
    fields: dict[str, Any] = {}
    for field in dataclasses.fields(kind):
        description, limits = _DESCRIBED.get(field.name, (None, {}))
        default = ... if field.default is dataclasses.MISSING else field.default
        hint = body_of(calls.Look) | None if field.name == "look" else field.type
        fields[field.name] = (hint, Field(default, description=description, json_schema_extra=limits))
    config = ConfigDict(strict=True, extra="forbid")
    return create_model(kind.__name__, __config__=config, __doc__=kind.__doc__, **fields)


def as_call[C](kind: type[C], body: BaseModel) -> C:
    """Raises `TypeError` or `ValueError` for a value that the call does not take."""
    given = dict(body)
    if given.get("look"):
        given["look"] = as_call(calls.Look, given["look"])
    return kind(**given)
