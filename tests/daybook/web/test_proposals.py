import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from briefs.config import editing
from briefs.models import Brief, Dismissal, Inbox
from briefs.proposals import proposing
from ledger.models import Entry, Event, Item
from tests.driver import DAY, HOUR

PAGE = "/briefs/ops/"
LUNCHES = ["Who is in for lunch at noon", "Tacos for lunch on the roof", "Is lunch moved"]
OTHERS = ["The invoice export is ready", "New laptops have arrived", "Parking permits renew in July"]


@pytest.fixture
def root(daybook, client):
    admin = daybook.person("root", "admin").user
    client.force_login(admin)
    return admin


def tell(daybook, slack, channel, texts, **options):
    for n, text in enumerate(texts):
        slack.say(channel, text, ago=HOUR + n)
    daybook.follow_all(channel, max_lines=30, **options)
    daybook.run()


def mark(texts, kind="not_useful", **more):
    for entry in Entry.objects.filter(item__text__in=texts, effect__isnull=False):
        about = {"brief_id": entry.bookmark.job_id, "item": entry.item, "line": entry.pk, "at": timezone.now()}
        Dismissal.objects.create(**about, kind=kind, user=User.objects.first(), **more)


def proposed(user):
    return [str(one.change) for one in proposing.for_editor(Brief.objects.get(), user)]


def answer(client, action, page=PAGE):
    [(proposal, _, _)] = client.get(page).context["proposals"]
    return client.post(page, {"action": action, "proposal": proposal.change.key}, follow=True)


def test_mute_word_is_proposed_with_its_effect_and_holds_only_once_accepted(daybook, slack, support, client, root):
    tell(daybook, slack, support, [*LUNCHES, "Client lunch needs a booking", *OTHERS])
    mark(LUNCHES[:2])
    assert proposed(root) == []
    mark(LUNCHES[2:], "snoozed")
    mark(["Client lunch needs a booking"], "done")
    page = client.get(PAGE).text
    for words in ("Proposed: Mute “lunch”", "4 of 7 lines", "<strong>1</strong> useful", "Client lunch needs"):
        assert words in page
    slack.say(support, "Early lunch")
    daybook.run_tomorrow()
    assert "Early lunch" in slack.posts[-1].words

    assert "Proposed:" not in answer(client, "accept").text
    assert Brief.objects.get().rules["mute"] == ["lunch"]
    audit = client.get("/audit/").text
    assert "root accepted a proposal: a mute word." in audit
    assert "root edited the brief: mute." in audit
    slack.say(support, "Late lunch")
    daybook.run_tomorrow()
    assert "Late lunch" not in slack.posts[-1].words


def test_dismissed_proposal_stays_away_under_any_word_and_with_more_lines(daybook, slack, support, client, root):
    first, later = ([f"Lunch, and {dish} {n}" for n in range(3)] for dish in ("tacos", "the"))
    tell(daybook, slack, support, first)
    mark(first)
    [(proposal, _, _)] = client.get(PAGE).context["proposals"]
    assert "Proposed:" not in answer(client, "dismiss").text
    assert client.post(PAGE, {"action": "accept", "proposal": proposal.change.key}).context["refusal"]
    for text in later:
        slack.say(support, text)
    daybook.run_tomorrow()
    mark(later)
    assert (proposed(root), "mute" in Brief.objects.get().rules) == ([], False)


@pytest.mark.parametrize(
    ("others", "kind"),
    [
        (["Lunch orders: outage in the east"], None),
        (["Lunch one", "Lunch two"], "done"),
        ([f"Lunch {n}" for n in range(4)], None),
    ],
    ids=["urgent", "useful", "unmarked"],
)
def test_nothing_is_proposed_that_would_remove_wanted_lines(daybook, slack, support, root, others, kind):
    tell(daybook, slack, support, [*LUNCHES, *others])
    mark(LUNCHES)
    if kind:
        mark(others, kind)
    assert proposed(root) == []


def test_undone_and_old_marks_and_erased_text_do_not_count(daybook, slack, support, root):
    tell(daybook, slack, support, LUNCHES)
    mark(LUNCHES, undone_at=timezone.now())
    assert proposed(root) == []
    mark(LUNCHES)
    daybook.wait(31 * DAY)
    assert proposed(root) == []
    daybook.wait(-31 * DAY)
    assert proposed(root) == ["Mute “lunch”"]
    Item.objects.update(text="", is_erased=True)
    assert proposed(root) == []


def test_only_an_editor_sees_or_answers_a_proposal(daybook, slack, support, client, root):
    tell(daybook, slack, support, LUNCHES)
    mark(LUNCHES)
    [(proposal, _, _)] = client.get(PAGE).context["proposals"]
    client.force_login(daybook.person("cy").user)
    assert "Proposed:" not in client.get(PAGE).text
    for action in ("accept", "dismiss"):
        assert (
            "Only someone who may edit" in client.post(PAGE, {"action": action, "proposal": proposal.change.key}).text
        )
    assert proposed(root) == ["Mute “lunch”"]


def test_channel_is_turned_down_when_no_word_explains_it(daybook, slack, support, client, root):
    chatter = [*OTHERS, "Sunny outside", "My cat says meow"]
    tell(daybook, slack, support, [*chatter, "A walrus appeared"], watch=["walrus"])
    mark(chatter)
    assert "5 of 6 lines" in client.get(PAGE).text
    assert "Proposed:" not in answer(client, "accept").text
    assert Brief.objects.get().follows.get().include == "watched"


@pytest.mark.parametrize(
    ("pull", "rule"),
    [({"author": "Cy"}, {"ignore_authors": ["cy"]}), ({"labels": ["WIP"]}, {"ignore_labels": ["wip"]})],
)
def test_author_or_label_of_pull_requests_is_proposed(daybook, github, client, root, pull, rule):
    github.add_repository("acme/api")
    for n, title in enumerate(OTHERS):
        github.open_pull("acme/api", title, ago=5 * DAY, **{"author": f"dev{n}"} | pull)
    daybook.apply(sources=["github:acme/api"])
    daybook.run()
    mark(OTHERS)
    assert "Proposed:" not in answer(client, "accept").text
    assert Brief.objects.get().rules == rule


@pytest.fixture
def secret(daybook, slack, root):
    """A private channel whose lines went to Bo's direct messages, and were put away."""
    reader = slack.add_person("bo")
    channel = slack.add_channel("secret", is_private=True, members=[reader])
    tell(daybook, slack, channel, LUNCHES, destination=f"slack:{reader}")
    mark(LUNCHES)
    return reader


def test_private_word_is_muted_in_its_source_and_shown_to_no_viewer(daybook, client, secret):
    answer(client, "accept")
    brief = Brief.objects.get()
    assert ("mute" in brief.rules, editing.describe(brief)["sources"][0]["mute"]) == (False, ["lunch"])
    assert "lunch" not in str(list(Event.objects.values()))
    client.force_login(daybook.person("vi", "viewer").user)
    assert "lunch" not in client.get(PAGE).text + client.get("/audit/").text


def test_owner_alone_gets_proposals_and_only_from_text_that_they_may_read(daybook, client, root, secret):
    owner = User.objects.create_user("bo")
    Brief.objects.update(team=None, owner=owner, slug="_bo-2")
    assert proposed(root) == proposed(owner) == []
    Inbox.objects.create(user=owner, target=f"slack:{secret}")
    client.force_login(owner)
    answer(client, "accept", "/briefs/_bo-2/")
    brief = Brief.objects.get()
    assert (brief.rules["mute"], brief.owner, brief.team) == (["lunch"], owner, None)
