"""Reading settings from the environment. A bad one is named in a sentence, without its value: it may be a secret."""

import io
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from briefs.config.settings import address


class BadSetting(Exception):
    """Not Django's `ImproperlyConfigured`, which its command line swallows while it loads settings."""


def home() -> Path:
    """Daybook's folder. It is made if need be, and its `.env` joins the environment."""
    folder = Path(text("DAYBOOK_HOME") or platformdirs.user_data_dir("daybook")).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (folder / ".env").exists():
            _load(folder / ".env")
    except OSError as error:
        raise BadSetting(f"DAYBOOK_HOME cannot be used: {error.filename}: {error.strerror}.") from None
    except UnicodeError:
        raise BadSetting(f"{folder / '.env'} must be saved as UTF-8.") from None
    return folder


def _load(file: Path) -> None:
    """Left to itself, django-environ skips a file that it cannot open, and prints and skips a line that is wrong."""
    lines = [line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines()]
    for position, line in enumerate(lines, 1):
        if not re.fullmatch(r"|#.*|(export )?\w+=.*", line, re.ASCII):
            raise BadSetting(f"Line {position} of {file} must look like NAME=value, with no space before the =.")
    environ.Env.read_env(io.StringIO("\n".join(lines)))


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def number(name: str, default: int, least: int = 1, most: int = 36_500) -> int:
    with suppress(ValueError):
        if least <= (value := int(text(name, str(default)))) <= most:
            return value
    raise BadSetting(f"{name} must be a whole number from {least} to {most}.")


def url(name: str, default: str = "", schemes: tuple[str, ...] = ("https", "http")) -> str:
    if not (value := text(name, default)):
        return ""
    try:
        return address(value, schemes)
    except ValueError as error:
        raise BadSetting(f"{name} {error}.") from None


def smtp(name: str) -> str:
    if re.search(r"://[^/?#]*[/?#].*@", text(name)):
        raise _split_sign_in(name)
    return url(name, schemes=("smtp+tls", "smtp+ssl", "smtp"))


def mailers(address: str) -> dict[str, Any]:
    server = environ.Env.email_url_config(address or "smtp://localhost")
    names = {
        "host": "EMAIL_HOST",
        "port": "EMAIL_PORT",
        "username": "EMAIL_HOST_USER",
        "password": "EMAIL_HOST_PASSWORD",
        "use_tls": "EMAIL_USE_TLS",
        "use_ssl": "EMAIL_USE_SSL",
    }
    options = {option: server.get(name) for option, name in names.items()}
    options["port"] = options["port"] or (465 if options["use_ssl"] else 25)  # Django would take 587 for STARTTLS
    return {"default": {"BACKEND": "briefs.network.mail.Backend", "OPTIONS": options}}


def _split_sign_in(name: str) -> BadSetting:
    """An @ after the host means that the password cut the address short, and its first part was taken for the host."""
    return BadSetting(f"{name} must have its user and password percent-encoded: %2F for /, %3F for ? and %23 for #.")


def origin(name: str) -> str:
    parts = urlsplit(url(name))
    if parts.path.strip("/") or parts.query or parts.fragment or parts.username:
        raise BadSetting(f"{name} must be a host alone, such as https://daybook.example.com, with no path.")
    return parts.netloc and f"{parts.scheme}://{parts.netloc.lower()}"


def postgresql(name: str) -> dict[str, Any]:
    if not text(name).startswith(("postgres://", "postgresql://")):
        raise BadSetting(f"{name} must look like postgres://USER:PASSWORD@HOST/NAME; leave it out for SQLite.")
    # django-environ copes with a # here, and an option's value may hold an @.
    if re.search(r"://[^/?]*[/?].*@", re.sub(r"(?<=[?&])\w+=[^&/]*(?=&|$)", "", text(name))):
        raise _split_sign_in(name)
    try:
        database: dict[str, Any] = environ.Env.db_url_config(text(name))
    except ValueError, ImproperlyConfigured:
        raise BadSetting(f"{name} cannot be read: check its port, and percent-encode its password.") from None
    if not database.get("NAME"):
        raise BadSetting(f"{name} must end with the database's name, and its password must be percent-encoded.")
    # Without these, a server that vanishes holds a process for as long as TCP keeps trying.
    patience = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 30_000}
    return database | {"OPTIONS": patience | database.get("OPTIONS", {})}


def secret_key(file: Path) -> str:
    """Generated once. It is linked into place whole, so processes that start together agree on it."""
    if not file.exists():
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, file)
    if not (key := file.read_text().strip()):
        raise BadSetting(f"{file} is empty: delete it, and a new key will be made.")
    return key
