import pytest

from briefs.connectors.github import spelling


@pytest.mark.parametrize(
    "text",
    [
        "github:acme/api",
        " GitHub: Acme/API ",
        "github:acme/api.git",
        "github:https://github.com/acme/api",
        "https://github.com/Acme/api/",
        "https://www.github.com/acme/api.git",
        "https://github.com/acme/api/pulls?q=is%3Aopen",
        "https://github.com/acme/api#readme",
        "github.com/acme/api",
        "git@github.com:acme/api.git",
    ],
)
def test_a_repository_has_one_spelling_however_it_was_pasted(text):
    assert spelling.source(text) == "github:acme/api"


@pytest.mark.parametrize(
    "page", ["issues", "issues?q=is%3Aopen", "issues/12", "actions", "discussions", "tree/main/docs", "blob/main/a.py"]
)
def test_a_page_of_a_repository_that_is_not_read_is_refused(page):
    with pytest.raises(ValueError, match=r'not its issues.*write "github:acme/api"'):
        spelling.source(f"https://github.com/acme/api/{page}")


@pytest.mark.parametrize("target", ["github:acme/*", "github:acme/.github", "github:acme/next.js", "github:github/x"])
def test_a_canonical_source_stays_as_it_is(target):
    assert spelling.source(target) == target


@pytest.mark.parametrize(
    "text", ["github:", "github:acme", "github:acme/api#12", "github:acme/a*", "github:acme/..", "github.com/acme"]
)
def test_a_mistaken_source_is_told_what_was_expected(text):
    with pytest.raises(ValueError, match="github:acme/api"):
        spelling.source(text)


@pytest.mark.parametrize(
    "text",
    [
        "github:Acme/Ops#12",
        "https://github.com/acme/ops/issues/12/",
        "https://github.com/acme/ops/issues/12#issuecomment-5",
        "https://github.com/acme/ops/pull/12/files",
    ],
)
def test_an_issue_has_one_spelling(text):
    assert spelling.destination(text) == "github:acme/ops#12"


@pytest.mark.parametrize("text", ["github:acme/ops", "github:acme/ops#0", "github:acme/*#1"])
def test_a_destination_needs_an_issue(text):
    with pytest.raises(ValueError, match="an issue"):
        spelling.destination(text)


@pytest.mark.parametrize("text", ["slack:#github", "https://github.slack.com/archives/C1", "acme/api", ""])
def test_other_text_is_left_to_other_services(text):
    assert (spelling.source(text), spelling.destination(text), spelling.locate(text)) == (None, None, None)


def test_links_to_the_enterprise_server_are_known(settings):
    settings.GITHUB_API_URL = "https://code.acme.example/api/v3"
    assert spelling.source("https://code.acme.example/acme/api") == "github:acme/api"
    assert spelling.site() == "https://code.acme.example"
