"""Every GraphQL query. Names and ids travel as variables, never in the text."""

GRAPHQL = "graphql"  # in place of a path, since an Enterprise server has it outside the REST prefix

_REPOSITORY = "fragment Repository on Repository { id nameWithOwner url isArchived }"
_BASICS = """
fragment Basics on PullRequest {
  id number title state isDraft createdAt updatedAt mergedAt
  author { __typename login }
  labels(first: 50) { nodes { name } }
}"""
_OPEN = """
fragment Open on PullRequest {
  ...Basics additions deletions mergeable reviewDecision
  baseRefName headRefName isCrossRepository isInMergeQueue autoMergeRequest { enabledAt }
  statusCheckRollup { state }
  reviewRequests(first: 50) { nodes { requestedReviewer { ...Reviewer } } }
  latestOpinionatedReviews(last: 50) { nodes { ...Review } }
  reviews(last: 20, states: [COMMENTED]) { nodes { ...Review } }
  timelineItems(last: 20, itemTypes: [REVIEW_REQUESTED_EVENT, READY_FOR_REVIEW_EVENT]) {
    nodes {
      __typename
      ... on ReviewRequestedEvent { createdAt requestedReviewer { ...Reviewer } }
      ... on ReadyForReviewEvent { createdAt }
    }
  }
}
fragment Review on PullRequestReview { state submittedAt author { __typename login } }
fragment Reviewer on Node { __typename ... on Actor { login } ... on Team { combinedSlug } }"""
_MORE = "pageInfo { hasNextPage endCursor }"

VIEWER = "query Viewer { viewer { login } }"

OWNED = f"""
query Owned($owner: String!, $size: Int!, $after: String) {{
  repositoryOwner(login: $owner) {{
    repositories(first: $size, after: $after, ownerAffiliations: [OWNER],
                 orderBy: {{field: CREATED_AT, direction: ASC}}) {{ {_MORE} nodes {{ ...Repository }} }}
  }}
}}
{_REPOSITORY}"""

ISSUE = """
query Issue($id: ID!, $number: Int!) {
  viewer { login }
  node(id: $id) { ... on Repository { nameWithOwner isPrivate issueOrPullRequest(number: $number) { __typename } } }
}"""


def named(count: int) -> str:
    """Repositories by name, as `r0`, `r1` and so on."""
    variables = ", ".join(f"$owner{n}: String!, $name{n}: String!" for n in range(count))
    fields = "\n".join(f"r{n}: repository(owner: $owner{n}, name: $name{n}) {{ ...Repository }}" for n in range(count))
    return f"query Named({variables}) {{\n{fields}\n}}\n{_REPOSITORY}"


def pages(count: int) -> str:
    """For each repository, a page of its open pull requests, of its closed ones, or of both."""
    variables = ", ".join(
        f"$id{n}: ID!, $open{n}: Boolean!, $openAfter{n}: String, $closed{n}: Boolean!, $closedAfter{n}: String"
        for n in range(count)
    )
    fields = "".join(
        f"""
  r{n}: node(id: $id{n}) {{ ... on Repository {{
    ...Repository
    open: pullRequests(states: [OPEN], first: $size, after: $openAfter{n},
      orderBy: {{field: CREATED_AT, direction: ASC}}) @include(if: $open{n}) {{ {_MORE} nodes {{ ...Open }} }}
    closed: pullRequests(states: [CLOSED, MERGED], first: $size, after: $closedAfter{n},
      orderBy: {{field: UPDATED_AT, direction: DESC}}) @include(if: $closed{n}) {{ {_MORE} nodes {{ ...Basics }} }}
  }} }}"""
        for n in range(count)
    )
    return f"query Pages($size: Int!, {variables}) {{{fields}\n}}\n{_REPOSITORY}{_BASICS}{_OPEN}"


def by_id(count: int) -> str:
    """Pull requests as `p0`, `p1` and so on, beside their repository: without it, "not found" proves nothing."""
    variables = "".join(f", $id{n}: ID!" for n in range(count))
    fields = "".join(f"\n  p{n}: node(id: $id{n}) {{ ...Open }}" for n in range(count))
    head = f"query ById($repository: ID!{variables}) {{\n  repository: node(id: $repository) {{ ...Repository }}"
    return f"{head}{fields}\n}}\n{_REPOSITORY}{_BASICS}{_OPEN}"


def checks(count: int) -> str:
    """The runs of each pull request's checks, as `p0`, `p1` and so on."""
    variables = ", ".join(f"$id{n}: ID!" for n in range(count))
    fields = "".join(
        f"""
  p{n}: node(id: $id{n}) {{ ... on PullRequest {{
    mergeStateStatus
    statusCheckRollup {{ contexts(first: 100) {{ {_MORE} nodes {{
      ... on CheckRun {{ name startedAt conclusion isRequired(pullRequestId: $id{n}) }}
      ... on StatusContext {{ context state isRequired(pullRequestId: $id{n}) }}
    }} }} }}
  }} }}"""
        for n in range(count)
    )
    return f"query Checks({variables}) {{{fields}\n}}"
