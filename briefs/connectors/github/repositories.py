"""From targets to the repositories that they mean."""

from collections.abc import Sequence

from briefs.connectors import Found
from briefs.connectors.github import queries, spelling
from briefs.connectors.github.answers import GRANT_ACCESS, Json, Missing, Overloaded, not_understood, trouble_of
from briefs.connectors.github.client import Client
from ledger.errors import Trouble

NAMES_AT_ONCE = 50
PAGE = 100


def find(client: Client, targets: Sequence[str]) -> dict[str, list[Found] | Trouble]:
    names = [target for target in targets if not target.endswith("/*")]
    found: dict[str, list[Found] | Trouble] = {}
    for at in range(0, len(names), NAMES_AT_ONCE):
        batch = names[at : at + NAMES_AT_ONCE]
        try:
            found |= named(client, batch)
        except Trouble as trouble:
            found |= dict.fromkeys(batch, trouble)
    for wildcard in (target for target in targets if target.endswith("/*")):
        try:
            found[wildcard] = _owned(client, spelling.parts(wildcard)[0])
        except Trouble as trouble:
            found[wildcard] = trouble
    return found


def named(client: Client, targets: Sequence[str]) -> dict[str, list[Found] | Trouble]:
    variables = {}
    for n, target in enumerate(targets):
        variables[f"owner{n}"], variables[f"name{n}"], _ = spelling.parts(target)
    answer = client.query(queries.named(len(targets)), variables)
    found: dict[str, list[Found] | Trouble] = {}
    for n, target in enumerate(targets):
        try:
            node = answer.data.get(f"r{n}")
            found[target] = [_found(node)] if node else trouble_of(answer.errors_under(f"r{n}"))
        except Trouble as trouble:
            found[target] = trouble
    return found


def _owned(client: Client, owner: str) -> list[Found]:
    """All of them or none: a listing with a hole would pass for fewer repositories."""
    found: list[Found] = []
    size, after = PAGE, None
    while True:
        try:
            answer = client.query(queries.OWNED, {"owner": owner, "size": size, "after": after}, can_shrink=size > 25)
        except Overloaded:
            if size <= 25:
                raise
            size //= 2
            continue
        if answer.errors:
            raise trouble_of(answer.errors)
        if not answer.data["repositoryOwner"]:
            raise Missing
        page = answer.data["repositoryOwner"]["repositories"]
        found += map(_found, page["nodes"])
        if not page["pageInfo"]["hasNextPage"]:
            break
        after = page["pageInfo"]["endCursor"]
    if not found:
        raise Trouble("the token sees none of its repositories", GRANT_ACCESS, lasting=True)
    return found


def _found(node: Json) -> Found:
    if not isinstance(node, dict) or not all(isinstance(node.get(key), str) for key in ("id", "nameWithOwner", "url")):
        raise not_understood()
    return Found(node["id"], node["nameWithOwner"], node["url"])
