from pathlib import Path

import pytest

from briefs.models import Brief
from daybook.config import file
from ledger.errors import Refused
from tests.driver import DAY, HOUR

pytestmark = pytest.mark.django_db

EXAMPLE = Path(__file__).parents[3] / "examples" / "team.toml"


def refusal(path, content):
    path.write_bytes(content)
    with pytest.raises(Refused) as caught:
        file.load(path)
    return str(caught.value)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\r"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_saved_on_another_system_means_the_same(tmp_path, encoding, newline):
    (path := tmp_path / "briefs.toml").write_text(EXAMPLE.read_text(), encoding, newline=newline)
    assert file.load(path) == file.load(EXAMPLE)


def test_a_briefs_own_value_wins_in_any_letter_case(tmp_path):
    (path := tmp_path / "briefs.toml").write_text(EXAMPLE.read_text().replace('timezone = "Eur', 'TimeZone = "Eur'))
    assert [spec.timezone for spec in file.load(path).briefs] == ["America/New_York"] * 3 + ["Europe/Berlin"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'when_quiet = "silent"', b'when_quite = "silent"', 'brief "ben", when_quite: unknown key (did you mean'),
        (b'slug = "ben"', b'slug = "ADA"', 'brief "ada", slug: 2 briefs have it'),
        (b'slug = "ben"', b"", "brief number 3, slug: it is required"),
        (b"America/New_York", b"Mars/Base", "[defaults], timezone"),
        (b"[[brief]]", b"[[briefs]]", "did you mean brief?"),
        (b'team = "platform"', b"team = platform", "line 5"),
        (b'team = "', 'team =\u00a0"'.encode(), "no-break space"),
        (b'"wip"', "“wip”".encode(), "left double quotation mark"),
        (b"wip", "später".encode("cp1252"), "line 6: it is not UTF-8"),
    ],
)
def test_a_mistake_is_named_once_with_its_place(tmp_path, old, new, words):
    _, only = refusal(tmp_path / "briefs.toml", EXAMPLE.read_bytes().replace(old, new)).splitlines()
    assert words in only


@pytest.mark.parametrize(
    "deep",
    [
        "a" + ".a" * 20_000 + " = 1",
        "[a" + " . a" * 20_000 + "]",
        "[['#'" + '."=\\""' * 20_000 + "]]",
        'a = { b = """ " """, c' + ".c" * 20_000 + " = 1 }",
        "a = " + "[" * 20_000,
        "a = " + "{ a = " * 20_000,
    ],
    ids=["key", "header", "quoted", "inline", "lists", "tables"],
)
def test_a_deeply_nested_file_is_refused_with_its_line(tmp_path, deep):
    assert "line 2: it is nested too deeply" in refusal(tmp_path / "deep.toml", f"# don't\n{deep}".encode())


def test_a_file_of_countless_tables_is_refused(tmp_path):
    tables = "".join(f"k{n}.a.a.a.a.a.a.a.a.a.a = 1\n" for n in range(20_001))
    assert "more than 200,000 tables" in refusal(tmp_path / "wide.toml", tables.encode())


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_dots_and_brackets_in_text_are_no_nesting(tmp_path, quote):
    title = ".[" * 40
    (path := tmp_path / "briefs.toml").write_text(f"{EXAMPLE.read_text()}title = {quote}{title}{quote} # {title}")
    assert file.load(path).briefs[-1].title == title


def test_an_empty_huge_or_missing_file_is_refused(tmp_path):
    assert "no brief" in refusal(tmp_path / "empty.toml", b"")
    assert "larger than" in refusal(tmp_path / "huge.toml", b"#" * (file.MOST_BYTES + 1))
    with pytest.raises(Refused, match="could not be opened"):
        file.load(tmp_path / "missing.toml")


@pytest.mark.django_db(transaction=True)
def test_the_example_posts_four_briefs_from_12_channels_and_40_repositories(daybook, slack, github):
    names = "platform platform-help incidents deploys design security data releases oncall support alerts announcements"
    channels = {name: slack.add_channel(name) for name in names.split()}
    for name, member_id in [("ada", "U0456789123"), ("ben", "U0567891234"), ("cyd", "U0678912345")]:
        slack.add_person(name, id=member_id)
    repositories = [github.add_repository(f"acme/service-{n}") for n in range(40)]
    github.open_pull(repositories[-1], "Rotate certificates", "eli", reviewers=["ben"], ago=HOUR)
    github.open_pull(repositories[0], "Drop old auth", "eli", ago=7 * DAY)
    slack.say(channels["incidents"], "SEV2 in Europe", ago=HOUR)
    slack.say(channels["design"], "<@U0456789123> a new logo", ago=HOUR)

    assert daybook("apply", EXAMPLE).status == 0
    assert daybook.run() == 0

    assert Brief.objects.get(slug="platform").bookmarks.count() == 52
    assert len(slack.posts) == 4
    for words in ["Rotate certificates", "Drop old auth", "a new logo"]:
        assert slack.times_posted(words) == 1
    assert slack.times_posted("SEV2 in Europe") == 4  # an emergency reaches every brief that follows its channel
