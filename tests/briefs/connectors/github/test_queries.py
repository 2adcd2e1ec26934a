import os
from pathlib import Path

import graphql
import pytest

from briefs.connectors.github import queries

SCHEMA = os.environ.get("TEST_GITHUB_SCHEMA")


@pytest.mark.skipif(not SCHEMA, reason="set TEST_GITHUB_SCHEMA to schema.graphql from npm's @octokit/graphql-schema")
def test_every_query_is_valid_in_githubs_published_schema():
    schema = graphql.build_schema(Path(SCHEMA).read_text(encoding="utf-8"), assume_valid=True)
    public = [value for name, value in vars(queries).items() if name[0] != "_" and value != queries.GRAPHQL]
    texts = [value(count) if callable(value) else value for value in public for count in (1, 3)]
    assert queries.VIEWER in texts
    assert [error.message for text in texts for error in graphql.validate(schema, graphql.parse(text))] == []
