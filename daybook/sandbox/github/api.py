"""GitHub's HTTP routes, both at the root and where an Enterprise server has them."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlencode

from daybook.sandbox.github.executor import execute
from daybook.sandbox.github.forge import Forge
from daybook.sandbox.github.graph import Graph, TooSlow
from daybook.sandbox.github.records import Comment, Issue, Repository, iso
from daybook.sandbox.wire import Json, Refused, Request, Response

ENTERPRISE = "/api/v3"
REPOSITORY = r"/(?:repos/(?P<repository>[^/]+/[^/]+)|repositories/(?P<repository_id>\d+))"
LONGEST_COMMENT = 65_536


class GitHub(Forge):
    """Calls go by the names in `ROUTES`. A scripted `error` takes a GraphQL type, or a REST message and `status`."""

    @property
    def url(self) -> str:
        return self.origin

    @property
    def enterprise_url(self) -> str:
        return self.origin + ENTERPRISE

    def _route(self, method: str, path: str) -> tuple[str, Json]:
        for name, (verb, pattern, _) in ROUTES.items():
            prefix = "(?:/api)?" if name == "graphql" else f"(?:{ENTERPRISE})?"
            if verb == method and (found := re.fullmatch(prefix + pattern, path)):
                return name, {part: value for part, value in found.groupdict().items() if value}
        return f"{method} {path}", {}

    def _headers(self) -> dict[str, str]:
        headers = {"x-ratelimit-limit": "5000", "x-ratelimit-remaining": "4999"}
        if self.token_expires_at is not None:
            expiry = datetime.fromtimestamp(self.token_expires_at, UTC)
            headers["github-authentication-token-expiration"] = f"{expiry:%Y-%m-%d %H:%M:%S} UTC"
        return headers

    def _refuse(self, request: Request, refusal: Refused) -> Response:
        if request.name == "graphql" and "status" not in refusal.details:
            return Response({"errors": [{"type": refusal.code, "message": refusal.code, **refusal.details}]})
        return Response({"message": refusal.code}, refusal.details.get("status", 403))

    def _limit(self, request: Request, seconds: int) -> Response:
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(self.now()) + seconds)}
        message = {"message": "API rate limit exceeded"}
        if request.name == "graphql":
            return Response({"errors": [{"type": "RATE_LIMITED", **message}]}, 200, headers)
        return Response(message, 403, {**headers, "Retry-After": str(seconds)})

    def _apply(self, request: Request) -> Response:
        if request.name not in ROUTES:
            raise Refused("Not Found", status=404)
        if self.dead_token or not self._accepts(request):
            raise Refused("Bad credentials", status=401)
        if "repository" in request.args:
            repository = self._repository(request)
            if repository.full_name.lower() != request.args["repository"].lower():
                return self._redirect(request, repository)
        return ROUTES[request.name][2](self, request)

    def _accepts(self, request: Request) -> bool:
        if request.name.startswith("app."):
            # An app speaks with a JWT. Only its shape is checked, so that any key will do.
            return request.token.count(".") == 2
        if request.token == self.token:
            return self.token_expires_at is None or self.now() < self.token_expires_at
        return self.now() < self.installation_tokens.get(request.token, 0)

    def _viewer(self, request: Request) -> str:
        return self.login if request.token == self.token else f"{self.app_slug}[bot]"

    def _base(self, request: Request) -> str:
        return self.enterprise_url if request.path.startswith(ENTERPRISE) else self.url

    def _address(self, request: Request, path: str, **changes: int) -> str:
        query = {name: request.args[name] for name in ("since", "per_page", "page") if name in request.args} | changes
        return f"{self.origin}{path}?{urlencode(query)}".rstrip("?")

    def _redirect(self, request: Request, repository: Repository) -> Response:
        path = request.path.replace(f"/repos/{request.args['repository']}", f"/repositories/{repository.id}", 1)
        address = self._address(request, path)
        status = 301 if ROUTES[request.name][0] == "GET" else 307
        return Response({"message": "Moved Permanently", "url": address}, status, {"Location": address})

    def _repository(self, request: Request) -> Repository:
        args = request.args
        found = (
            self.visible(args["repository"]) if "repository" in args else self.nodes.get(f"R_{args['repository_id']}")
        )
        if not isinstance(found, Repository) or found.is_hidden:
            raise Refused("Not Found", status=404)
        return found

    def _issue(self, request: Request) -> Issue:
        issue = self._repository(request).issues.get(int(request.args["number"]))
        if issue is None:
            raise Refused("Not Found", status=404)
        return issue

    def _comment(self, request: Request) -> Comment:
        comment = self.nodes.get(f"IC_{request.args['comment_id']}")
        if not isinstance(comment, Comment) or comment.issue.repository is not self._repository(request):
            raise Refused("Not Found", status=404)
        return comment

    def _show(self, request: Request, comment: Comment) -> Json:
        return {
            "id": comment.id,
            "node_id": comment.node_id,
            "url": f"{self._base(request)}/repos/{comment.issue.repository.full_name}/issues/comments/{comment.id}",
            "html_url": comment.url,
            "body": comment.body,
            "user": _account(comment.author) if comment.author else None,
            "created_at": iso(comment.at),
            "updated_at": iso(comment.at),
        }

    def _graphql(self, request: Request) -> Response:
        root = Graph(self, self._viewer(request)).root()
        try:
            return Response(execute(root, request.args.get("query", ""), request.args.get("variables") or {}))
        except TooSlow:
            return Response({"data": None, "errors": [{"message": "This may be the result of a timeout."}]}, 502)

    def _create_token(self, request: Request) -> Response:
        if int(request.args["installation_id"]) != self.installation_id:
            raise Refused("Not Found", status=404)
        token = f"ghs_sandbox{len(self.installation_tokens)}"
        self.installation_tokens[token] = expiry = self.now() + 3600
        return Response({"token": token, "expires_at": iso(expiry)}, 201)

    def _get_repository(self, request: Request) -> Response:
        repository = self._repository(request)
        body = {
            "id": repository.id,
            "node_id": repository.node_id,
            "name": repository.name,
            "full_name": repository.full_name,
            "owner": {"login": repository.owner},
            "url": f"{self._base(request)}/repos/{repository.full_name}",
            "html_url": repository.url,
            "private": repository.is_private,
            "visibility": "private" if repository.is_private else "public",
            "archived": repository.is_archived,
            "permissions": {"pull": True, "push": repository.permission in ("WRITE", "MAINTAIN", "ADMIN")},
        }
        return Response(body)

    def _create_comment(self, request: Request) -> Response:
        issue, body = self._issue(request), request.args.get("body") or ""
        if issue.repository.is_archived:
            raise Refused("Repository was archived so is read-only.", status=403)
        if issue.locked:
            raise Refused("Unable to create comment because issue is locked.", status=403)
        if not body.strip() or len(body) > LONGEST_COMMENT:
            raise Refused("Validation Failed", status=422)
        self.posts.append(self.comment(issue, body, self._viewer(request)))
        return Response(self._show(request, self.posts[-1]), 201)

    def _list_comments(self, request: Request) -> Response:
        args = request.args
        since = datetime.fromisoformat(args["since"]).timestamp() if "since" in args else 0
        comments = [comment for comment in self.listed_comments(self._issue(request)) if comment.at >= since]
        size, page = min(int(args.get("per_page", 30)), self.page_cap), int(args.get("page", 1))
        headers = {}
        if page * size < len(comments):
            pages = {"next": page + 1, "last": -(-len(comments) // size)}
            links = [f'<{self._address(request, request.path, page=to)}>; rel="{rel}"' for rel, to in pages.items()]
            headers["Link"] = ", ".join(links)
        return Response([self._show(request, each) for each in comments[(page - 1) * size : page * size]], 200, headers)

    def _get_comment(self, request: Request) -> Response:
        return Response(self._show(request, self._comment(request)))

    def _delete_comment(self, request: Request) -> Response:
        self.delete(self._comment(request))
        return Response(None, 204)


def _account(login: str) -> Json:
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


ROUTES: dict[str, tuple[str, str, Callable[[GitHub, Request], Response]]] = {
    "graphql": ("POST", "/graphql", GitHub._graphql),
    "app.token": ("POST", r"/app/installations/(?P<installation_id>\d+)/access_tokens", GitHub._create_token),
    "repository.get": ("GET", REPOSITORY, GitHub._get_repository),
    "comments.create": ("POST", REPOSITORY + r"/issues/(?P<number>\d+)/comments", GitHub._create_comment),
    "comments.list": ("GET", REPOSITORY + r"/issues/(?P<number>\d+)/comments", GitHub._list_comments),
    "comments.get": ("GET", REPOSITORY + r"/issues/comments/(?P<comment_id>\d+)", GitHub._get_comment),
    "comments.delete": ("DELETE", REPOSITORY + r"/issues/comments/(?P<comment_id>\d+)", GitHub._delete_comment),
}
