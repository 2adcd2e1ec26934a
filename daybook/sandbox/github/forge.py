"""GitHub's state, its switches, and what people do there."""

from itertools import count
from typing import Any

from daybook.sandbox.github.records import Comment, Issue, PullRequest, Repository
from daybook.sandbox.server import Clock, Server, wall_clock


class Forge(Server):
    """Actions move `updated_at` as GitHub's do, and `ago` is in seconds."""

    token = "ghp_sandbox"
    login = "daybook-bot"
    app_id = 1
    app_slug = "daybook"
    installation_id = 1

    def __init__(self, clock: Clock = wall_clock, *, skew: float = 0, latency: float = 0) -> None:
        super().__init__(clock, skew, latency)
        self.repositories: list[Repository] = []
        self.nodes: dict[str, Repository | Issue | Comment] = {}
        # Every comment that a call created, deleted ones included.
        self.posts: list[Comment] = []
        self.page_cap = 100
        # Asking for more open pull requests than this in one query gives a 502.
        self.fails_over: int | None = None
        # Seconds for which a new comment is missing from lists. Zero shows every comment at once.
        self.comment_lag = 0.0
        self.token_expires_at: float | None = None
        self.installation_tokens: dict[str, float] = {}
        self._names: dict[str, Repository] = {}
        self._ids = count(1001)

    def add_repository(self, full_name: str, **attributes: Any) -> Repository:
        with self.lock:
            repository = Repository(next(self._ids), full_name, **attributes)
            self.repositories.append(repository)
            self.nodes[repository.node_id] = self._names[full_name.lower()] = repository
            return repository

    def repository(self, which: Repository | str) -> Repository:
        return which if isinstance(which, Repository) else self._names[which.lower()]

    def visible(self, full_name: str) -> Repository | None:
        repository = self._names.get(full_name.lower())
        return None if repository is None or repository.is_hidden else repository

    def rename(self, repository: Repository | str, full_name: str) -> None:
        """The old name leads here until another repository takes it."""
        with self.lock:
            self._names[full_name.lower()] = renamed = self.repository(repository)
            renamed.full_name = full_name

    def open_issue(
        self, repository: Repository | str, title: str, author: str | None = "someone", *, ago: float = 0, **fields: Any
    ) -> Issue:
        return self._open(Issue, repository, ago, title=title, author=author, **fields)

    def open_pull(
        self, repository: Repository | str, title: str, author: str | None = "someone", *, ago: float = 0, **fields: Any
    ) -> PullRequest:
        """`fields` are those of `PullRequest`, such as `number`, `is_draft` or `reviewers`."""
        with self.lock:
            reviewers = fields.pop("reviewers", [])
            fields = {"title": title, "author": author, "committed_at": int(self.now() - ago), **fields}
            pull = self._open(PullRequest, repository, ago, **fields)
            for reviewer in reviewers:
                self.request_review(pull, reviewer, ago=ago)
            return pull

    def request_review(self, pull: PullRequest, reviewer: str | None, *, ago: float = 0) -> None:
        with self.lock:
            pull.reviewers = list(dict.fromkeys([*pull.reviewers, reviewer]))
            pull.events.append({"type": "ReviewRequestedEvent", "at": self.touch(pull, ago), "reviewer": reviewer})

    def mark_ready(self, pull: PullRequest, *, ago: float = 0) -> None:
        with self.lock:
            pull.is_draft = False
            pull.events.append({"type": "ReadyForReviewEvent", "at": self.touch(pull, ago)})

    def review(self, pull: PullRequest, by: str | None, state: str = "APPROVED", *, ago: float = 0) -> None:
        with self.lock:
            pull.reviewers = [reviewer for reviewer in pull.reviewers if reviewer != by]
            pull.reviews.append({"by": by, "state": state, "at": self.touch(pull, ago)})

    def push(self, pull: PullRequest, *, ago: float = 0) -> None:
        with self.lock:
            pull.committed_at = self.touch(pull, ago)
            pull.pushes += 1
            pull.mergeable = "UNKNOWN"
            pull.checks = pull.checks and "PENDING"

    def close(self, issue: Issue, *, ago: float = 0) -> None:
        with self.lock:
            issue.state, issue.closed_at = "CLOSED", self.touch(issue, ago)

    def merge(self, pull: PullRequest, *, ago: float = 0) -> None:
        with self.lock:
            pull.state, pull.closed_at = "MERGED", self.touch(pull, ago)

    def comment(self, issue: Issue, body: str, author: str | None = "someone", *, ago: float = 0) -> Comment:
        with self.lock:
            comment = Comment(next(self._ids), issue, author, body, self.touch(issue, ago))
            if self.comment_lag:
                comment.lagging_until = self.now() + self.comment_lag
            issue.comments.append(comment)
            self.nodes[comment.node_id] = comment
            return comment

    def delete(self, record: Issue | Comment) -> None:
        with self.lock:
            del self.nodes[record.node_id]
            if isinstance(record, Comment):
                record.issue.comments.remove(record)
            else:
                del record.repository.issues[record.number]

    def touch(self, issue: Issue, ago: float = 0) -> int:
        """Move `updated_at`, and return the time of the change in GitHub's whole seconds."""
        at = int(self.now() - ago)
        issue.updated_at = max(issue.updated_at, at)
        return at

    def listed_comments(self, issue: Issue) -> list[Comment]:
        now = self.now()
        return [comment for comment in issue.comments if not self.comment_lag or comment.lagging_until <= now]

    def times_posted(self, words: str) -> int:
        """How many of the comments made through the API showed these words."""
        return sum(words in post.words for post in self.posts)

    def _open[AnyIssue: Issue](
        self, kind: type[AnyIssue], which: Repository | str, ago: float, **fields: Any
    ) -> AnyIssue:
        with self.lock:
            repository, at = self.repository(which), int(self.now() - ago)
            fields.setdefault("number", max(repository.issues, default=0) + 1)
            issue = kind(repository=repository, created_at=at, updated_at=at, **fields)
            self.nodes[issue.node_id] = repository.issues[issue.number] = issue
            return issue
