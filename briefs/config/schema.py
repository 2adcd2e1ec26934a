"""Checking what people wrote against plain dataclasses, with pydantic, so that one pass finds every mistake.

Each field of a dataclass is a key, required unless it has a default. Its type says how the key is read:

    Annotated[str, values.slug]     a single value, which the function reads from whatever was typed
    tuple[X, ...]                   a list of X; one value counts as a list of one
    a dataclass                     a table; with a `from_text` method, a plain value may stand for it
    Annotated[list or table, f]     the same, and then `f` checks the whole

pydantic's own annotations, such as `Field(alias=...)`, work too. The dataclasses are not pydantic models because
importing pydantic would make each `daybook run` a sixth slower, and a run only reads rules that were checked before.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError, WrapValidator, create_model
from pydantic import ValidatorFunctionWrapHandler as Handler

from briefs.compose.text import excerpt
from briefs.config import values
from briefs.config.values import Invalid

DERIVED = {"derived": True}  # as a field's metadata: it is worked out from the keys, and is no key itself
REQUIRED = "it is required"


def check(raw: object, *classes: type, context: object = None) -> dict[str, Any]:
    """Read one table that has the keys of all these dataclasses. Raises `Invalid`.

    Returns the keys that were given, by field name, with tables as dicts and lists as lists.
    """
    try:
        return _adapter(*classes).validate_python(raw, context=context)
    except ValidationError as error:
        raise Invalid(_mistakes(error)) from error


def defaults(declared: type | None) -> dict[str, Any]:
    """Each key of a dataclass with its default, in the form that `check` returns."""
    found = {field.name: field.default for field in dataclasses.fields(declared)} if declared else {}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in found.items()}


def plain_key(key: str) -> str:
    """`Max-Lines` is `max_lines`."""
    return re.sub(r"[\s-]+", "_", key.strip().lower())


@cache
def _adapter(*classes: type) -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(_table(*classes))


def _pydantic_type(hint: Any) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        checks = [AfterValidator(check) if callable(check) else check for check in parts[1:]]
        return Annotated[_pydantic_type(parts[0]), *checks]
    if origin is tuple:
        return Annotated[list[_pydantic_type(parts[0])], BeforeValidator(values.listed)]  # type: ignore[misc]
    if origin is UnionType:  # `X | None`, where None is only ever the default
        return _pydantic_type(parts[0])
    return _table(hint) if isinstance(hint, type) and dataclasses.is_dataclass(hint) else Any


def _table(*classes: type) -> Any:
    fields: dict[str, Any] = {
        field.name: (_pydantic_type(field.type), ... if _is_required(field) else None)
        for cls in classes
        for field in dataclasses.fields(cls)
        if field.metadata != DERIVED
    }
    model = create_model(classes[0].__name__, **fields)
    keys = tuple(field.alias or name for name, field in model.model_fields.items())
    return Annotated[model, WrapValidator(partial(_read_table, keys, getattr(classes[0], "from_text", None)))]


def _is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _read_table(
    keys: tuple[str, ...], from_text: Callable[[object], object] | None, raw: object, handler: Handler
) -> dict[str, Any]:
    """Keys may be typed in any letter case, and an unknown one gets a hint. pydantic does neither."""
    if from_text and not isinstance(raw, dict):
        raw = from_text(raw)
    if not isinstance(raw, dict):
        raise values.expected(f"a table with the keys {', '.join(keys)}", raw)
    known, mistakes = {}, []
    for typed, value in values.listed(list(raw.items())):
        if (key := plain_key(typed)) not in keys:
            mistakes.append((excerpt(typed, 60) or '""', _unknown(key, keys)))
        elif key in known:
            mistakes.append((key, "it is given twice"))
        else:
            known[key] = value
    try:
        table = handler(known)
    except ValidationError as error:
        mistakes += _mistakes(error)
    if mistakes:
        raise Invalid(mistakes)
    return {name: value for name, value in table if name in table.model_fields_set}


@lru_cache(values.MOST_IN_A_LIST)  # an unknown key among the defaults is met again in every brief
def _unknown(key: str, keys: tuple[str, ...]) -> str:
    return "unknown key" + (values.nearest(key, keys) or f" (the keys are {', '.join(keys)})")


def _mistakes(error: ValidationError) -> Iterator[tuple[str, str]]:
    """In our own words. A position in a list is left out, since the message shows the value."""
    for found in error.errors(include_url=False, include_input=False):
        path = [part for part in found["loc"] if isinstance(part, str)]
        cause = found.get("ctx", {}).get("error", REQUIRED if found["type"] == "missing" else found["msg"])
        for key, message in cause.mistakes if isinstance(cause, Invalid) else [("", str(cause))]:
            yield ".".join(filter(None, [*path, key])), message
