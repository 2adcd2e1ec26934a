"""Which model is asked, and how much one edition may spend on it."""

from collections.abc import Callable
from importlib.util import find_spec

from briefs.config.settings import Setting, address

MAKERS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}


def _model(value: str) -> tuple[str, str]:
    maker, _, name = value.partition(":")
    if maker not in MAKERS or not name.strip():
        raise ValueError("must be anthropic:NAME or openai:NAME")
    return maker, name.strip()


def _key(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("must be one line of plain characters")
    return value


def _number(least: int, most: int) -> Callable[[str], int]:
    def read(value: str) -> int:
        if not (value.isdecimal() and least <= int(value) <= most):
            raise ValueError(f"must be a whole number from {least:,} to {most:,}")
        return int(value)

    return read


MODEL = Setting("DAYBOOK_MODEL", read=_model)
URL = Setting("DAYBOOK_MODEL_URL", secret=True, read=address)
KEY = Setting("DAYBOOK_MODEL_KEY", secret=True, read=_key)
TOKENS = Setting("DAYBOOK_MODEL_TOKENS", "100000", read=_number(5_000, 2_000_000))
SECONDS = Setting("DAYBOOK_MODEL_SECONDS", "60", read=_number(1, 120))  # a worker's task is ended after 180


def is_installed() -> bool:
    return find_spec("pydantic_ai") is not None


def is_on() -> bool:
    return bool(MODEL.text) and is_installed()
