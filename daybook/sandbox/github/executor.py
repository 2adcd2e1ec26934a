"""Answer a GraphQL query from plain dicts, whose values may be functions of the field's arguments."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from graphql import GraphQLError, Undefined, language, value_from_ast_untyped

from daybook.sandbox.wire import Json, Refused

Selections = Sequence[language.SelectionNode]
LARGEST_PAGE = 100
INTERFACES = {
    "Actor": {"User", "Bot", "Organization"},
    "Comment": {"Issue", "PullRequest", "IssueComment", "PullRequestReview"},
    "Labelable": {"Issue", "PullRequest"},
    "Lockable": {"Issue", "PullRequest"},
    "RepositoryOwner": {"User", "Organization"},
}

parse = lru_cache(maxsize=256)(language.parse)


def execute(root: Json, query: str, variables: Json) -> Json:
    """A field that is refused becomes null beside its error. A faulty query gets no data at all."""
    try:
        walk = Walk(parse(query), variables)
        data = walk.complete(root, walk.operation.selection_set.selections, [])
    except GraphQLError as error:
        return {"errors": [{"message": error.message}]}
    return {"data": data, **({"errors": walk.errors} if walk.errors else {})}


class Walk:
    def __init__(self, document: language.DocumentNode, variables: Json) -> None:
        nodes = document.definitions
        self.operation = next(node for node in nodes if isinstance(node, language.OperationDefinitionNode))
        self.fragments = {node.name.value: node for node in nodes if isinstance(node, language.FragmentDefinitionNode)}
        self.errors: list[Json] = []
        self.variables: Json = {}
        for definition in self.operation.variable_definitions or ():
            name, default = definition.variable.name.value, definition.default_value
            self.variables[name] = variables.get(name, value_from_ast_untyped(default) if default else None)
            if self.variables[name] is None and isinstance(definition.type, language.NonNullTypeNode):
                raise GraphQLError(f"Variable ${name} was provided invalid value")

    def complete(self, value: Any, selections: Selections, path: list[str | int]) -> Any:
        if isinstance(value, Refused):
            self.errors.append({"type": value.code, "path": path, "message": value.details["message"]})
            return None
        if isinstance(value, list):
            return [self.complete(each, selections, [*path, index]) for index, each in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if not selections:
            raise GraphQLError(f"Field '{path[-1]}' must have selections")
        fields: dict[str, list[language.FieldNode]] = {}
        for node in self._fields(selections, value["__typename"]):
            fields.setdefault((node.alias or node.name).value, []).append(node)
        return {key: self._resolve(value, nodes, [*path, key]) for key, nodes in fields.items()}

    def _resolve(self, parent: Json, nodes: list[language.FieldNode], path: list[str | int]) -> Any:
        name = nodes[0].name.value
        if name not in parent:
            raise GraphQLError(f"Field '{name}' doesn't exist on type '{parent['__typename']}'")
        value = parent[name](self._arguments(nodes[0])) if callable(parent[name]) else parent[name]
        inner = [each for node in nodes if node.selection_set for each in node.selection_set.selections]
        return self.complete(value, inner, path)

    def _arguments(self, node: language.FieldNode | language.DirectiveNode) -> Json:
        args = {each.name.value: value_from_ast_untyped(each.value, self.variables) for each in node.arguments or ()}
        if any(value is Undefined for value in args.values()):
            raise GraphQLError(f"'{node.name.value}' uses a variable that is not declared")
        return args

    def _fields(self, selections: Selections, typename: str) -> Iterator[language.FieldNode]:
        for node in selections:
            assert isinstance(node, language.FieldNode | language.FragmentSpreadNode | language.InlineFragmentNode)
            if any(self._arguments(each)["if"] == (each.name.value == "skip") for each in node.directives or ()):
                continue
            if isinstance(node, language.FieldNode):
                yield node
                continue
            fragment = node if isinstance(node, language.InlineFragmentNode) else self.fragments.get(node.name.value)
            if fragment is None:
                raise GraphQLError("A fragment was used, but not defined")
            wanted = fragment.type_condition.name.value if fragment.type_condition else typename
            if wanted in (typename, "Node") or typename in INTERFACES.get(wanted, ()):
                yield from self._fields(fragment.selection_set.selections, typename)


def connection[T](
    things: Iterable[T], args: Json, view: Callable[[T], Json], key: Callable[[T], list[Any]] | None = None
) -> Json | Refused:
    """A page of things, by `key` or as given. A cursor holds a key, so it keeps its place while other rows move."""
    descending = (args.get("orderBy") or {}).get("direction") == "DESC"
    rows = [(key(thing) if key else [index], thing) for index, thing in enumerate(things)]
    rows.sort(key=lambda row: row[0], reverse=descending)
    total, size = len(rows), args.get("first") or args.get("last") or 0
    if size > LARGEST_PAGE:
        return Refused("EXCESSIVE_PAGINATION", message=f"Requesting {size} records exceeds the limit of 100 records.")
    if args.get("after"):
        try:
            after = json.loads(b64decode(args["after"]))
            rows = [row for row in rows if (row[0] < after if descending else row[0] > after)]
        except ValueError, TypeError:
            return Refused("INVALID_CURSOR_ARGUMENTS", message="That does not appear to be a valid cursor.")
    page = rows[-size:] if args.get("last") else rows[:size]
    cursors = [b64encode(json.dumps(position).encode()).decode() for position, _ in page]
    nodes = [view(thing) for _, thing in page]
    edges = [{"__typename": "Edge", "cursor": at, "node": node} for at, node in zip(cursors, nodes, strict=True)]
    unbounded = Refused("MISSING_PAGINATION_BOUNDARIES", message="You must provide a `first` or `last` value.")
    return {
        "__typename": "Connection",
        "totalCount": total,
        "nodes": nodes if size else unbounded,
        "edges": edges if size else unbounded,
        "pageInfo": {
            "__typename": "PageInfo",
            "hasNextPage": not args.get("last") and len(rows) > size,
            "hasPreviousPage": len(rows) > size if args.get("last") else len(rows) < total,
            "startCursor": cursors[0] if page else None,
            "endCursor": cursors[-1] if page else None,
        },
    }
