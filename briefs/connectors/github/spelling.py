"""Repositories, issues and pull requests, as people type or paste them."""

import re
from urllib.parse import urlsplit

from django.db.models import Q

from briefs.connectors import Located
from briefs.connectors.github import API_URL

_OWNER, _NAME, _NUMBER = r"[a-z0-9][a-z0-9_-]{0,99}", r"(?!\.\.?(?:[/#]|$))[a-z0-9._-]{1,100}?", r"[1-9][0-9]{0,8}"
_REPOSITORY = rf"({_OWNER}/{_NAME})(?:\.git)?"
_LINK = re.compile(r"(?:(?:https?|ssh)://)?(?:[^/@]+@)?([a-z0-9.-]+)(?::\d+(?=/))?[/:](.*)")
_SOURCE = re.compile(rf"({_OWNER}/\*)|{_REPOSITORY}(?:/pulls)?")
_OTHER_PAGE = re.compile(rf"{_REPOSITORY}[/#].+")
_DESTINATION = re.compile(rf"{_REPOSITORY}(?:#|/issues/|/pull/)({_NUMBER})(?:/[a-z]+)?")
_PULL = re.compile(rf"https?://(?:www\.)?([^/]+/{_OWNER}/{_NAME})/pull/({_NUMBER})(?:[/?#].*)?")


def source(text: str) -> str | None:
    if (path := _path(text)) is None:
        return None
    if not (match := _SOURCE.fullmatch(path)):
        if page := _OTHER_PAGE.fullmatch(path):
            raise ValueError(
                "Daybook follows all of a repository's pull requests, and not its issues, files or other pages. "
                f'For its pull requests, write "github:{page[1]}"'
            )
        raise ValueError('expected a repository, as "github:acme/api", or all of an owner\'s, as "github:acme/*"')
    return f"github:{match[1] or match[2]}"


def destination(text: str) -> str | None:
    if (path := _path(text)) is None:
        return None
    if not (match := _DESTINATION.fullmatch(path)):
        raise ValueError('expected an issue to comment on, as "github:acme/ops#12" or as its link')
    return f"github:{match[1]}#{match[2]}"


def parts(target: str) -> tuple[str, str, str]:
    """The owner, the name and any issue number of a canonical target."""
    repository, _, number = target.removeprefix("github:").partition("#")
    owner, _, name = repository.partition("/")
    return owner, name, number


def locate(link: str) -> Located | None:
    if not (match := _PULL.fullmatch(_bare(link))):
        return None
    return Located(Q(url__iendswith=f"://{match[1]}"), Q(data__number=int(match[2])))


def site() -> str:
    """Where people browse what the API serves."""
    api = urlsplit(API_URL.text)
    return f"{api.scheme}://{api.netloc.removeprefix('api.')}"


def _bare(text: str) -> str:
    return text.strip().strip("<>").lower()


def _path(text: str) -> str | None:
    """What follows `github:` or GitHub's host. None if the text has neither."""
    text = _bare(text)
    rest = text.removeprefix("github:").strip()
    if (link := _LINK.fullmatch(rest)) and _is_github(link[1]):
        return re.sub(r"\?.*|#\D.*", "", link[2]).strip("/")
    return rest.strip("/") if text.startswith("github:") else None


def _is_github(host: str) -> bool:
    return host == urlsplit(site()).hostname or bool(re.fullmatch(r"(www\.)?github\.[a-z]+", host))
