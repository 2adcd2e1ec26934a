import pytest

from briefs.models import Brief
from daybook.models import Request
from daybook.workers import page_tasks
from ledger.models import Event, Run
from tests.driver import HOUR

PAGE = "/briefs/ops/"


@pytest.fixture
def ada(daybook, support, client):
    """A member, signed in, whose brief watches #support for "outage"."""
    daybook.apply(sources=["slack:#support"], watch=["outage"], reader={"slack": "U0456789123"})
    client.force_login(daybook.person("ada").user)
    return client


def finish_waiting():
    for request in Request.objects.all():
        page_tasks.perform(request.pk)


def test_the_page_gives_three_answers_and_the_rules_in_words(daybook, slack, support, ada):
    assert "No editions yet" in ada.get(PAGE).text
    slack.say(support, "An outage", ago=HOUR)
    daybook.run()
    page = ada.get(PAGE).text
    for words in ["At 09:00 every day, UTC time.", "On time", "1 source", "the destination’s response", "“outage”"]:
        assert words in page


def test_a_heartbeat_address_is_shown_only_by_its_host(daybook, ada):
    daybook.apply(sources=["slack:#support"], heartbeat_url="https://monitor.example/ping/secret-part")
    page = ada.get(PAGE).text
    assert "monitor.example" in page
    assert "secret-part" not in page


def test_run_now_pressed_twice_posts_once(daybook, slack, support, ada):
    slack.say(support, "An outage in Lisbon", ago=HOUR)
    ada.post(PAGE, {"action": "run"})
    ada.post(PAGE, {"action": "run"})
    assert slack.times_posted("Lisbon") == 0
    daybook.work()
    assert (slack.times_posted("Lisbon"), Run.objects.count()) == (1, 1)


@pytest.mark.parametrize(("do", "undo", "state"), [("pause", "resume", "paused"), ("archive", "unarchive", "archived")])
def test_a_second_click_does_not_undo_the_first(ada, do, undo, state):
    ada.post(PAGE, {"action": do})
    assert f'value="{undo}"' in ada.post(PAGE, {"action": do}, follow=True).text
    assert getattr(Brief.objects.get(), state)
    assert Event.objects.filter(action=state, actor="ada", door="web").count() == 1
    ada.post(PAGE, {"action": undo})
    assert not getattr(Brief.objects.get(), state)


def test_a_reader_can_be_away_and_come_back(ada):
    assert "Away until Mon 14 Jun" in ada.post(PAGE, {"action": "away", "until": "2027-06-14"}, follow=True).text
    ada.post(PAGE, {"action": "back"})
    assert Brief.objects.get().rules["reader"] == {"slack": "U0456789123"}


@pytest.mark.parametrize(("until", "cause"), [("2027-06-07", "after today"), ("14/6", "as a date"), ("", "as a date")])
def test_a_wrong_day_back_is_refused_in_place(ada, until, cause):
    page = ada.post(PAGE, {"action": "away", "until": until}).text
    assert cause in page
    assert f'value="{until}"' in page
    assert "away_until" not in Brief.objects.get().rules["reader"]


def test_running_a_brief_that_was_archived_meanwhile_is_refused(ada):
    Brief.objects.update(archived=True)
    assert "ops is archived" in ada.post(PAGE, {"action": "run"}).text
    assert not Run.objects.exists()


def test_a_preview_shows_the_post_beside_what_was_left_out_and_posts_nothing(daybook, slack, support, ada):
    slack.say(support, "An outage in Lisbon", ago=HOUR)
    slack.say(support, "Lunch &lt;b&gt;now&lt;/b&gt;", ago=HOUR)
    url = ada.post(f"{PAGE}preview/").url
    assert "Reading the sources" in ada.get(url).text
    finish_waiting()
    post, left_out = ada.get(url).text.split("<h2>Left out</h2>")
    assert "Lisbon" in post
    assert "Lunch &lt;b&gt;now" in left_out
    assert "No rule fits" in left_out
    assert (slack.times_posted("Lisbon"), Run.objects.count()) == (0, 0)


def test_a_preview_is_shown_only_to_whoever_asked_and_only_under_its_brief(daybook, slack, support, ada):
    slack.say(support, "An outage in Lisbon", ago=HOUR)
    url = ada.post(f"{PAGE}preview/").url
    finish_waiting()
    daybook.apply(slug="web", team="ops", sources=["slack:#support"])
    assert "No preview yet" in ada.get(url.replace("/ops/", "/web/")).text
    ada.force_login(daybook.person("ben").user)
    assert "Lisbon" not in ada.get(url).text


@pytest.mark.parametrize("page", [f"{PAGE}why/", "/why/"])
def test_a_pasted_link_gets_its_story(daybook, slack, support, ada, page):
    said = [slack.say(support, text, ago=HOUR) for text in ("An outage", "Lunch")]
    daybook.run()
    links = [f"https://acme.slack.com/archives/{support.id}/p{ts.replace('.', '')}" for ts in said]
    assert "Reported in the edition of" in ada.get(page, {"link": f" {links[0]} "}).text
    assert "no rule fits it" in ada.get(page, {"link": links[1]}).text
    wrong = ada.get(page, {"link": "the <thing>"}).text
    assert "not a link to a message" in wrong
    assert 'value="the &lt;thing&gt;"' in wrong


def test_setup_runs_the_checks_and_never_shows_a_token(daybook, slack, client, settings):
    client.force_login(daybook.person("root", "admin").user)
    url = client.post("/setup/").url
    assert "Checking" in client.get(url).text
    finish_waiting()
    page = client.get(url).text
    assert "All well" in page
    assert "https://api.slack.com/apps?new_app=1" in page
    assert slack.token not in page
    settings.SLACK_BOT_TOKEN = ""
    url = client.post("/setup/").url
    finish_waiting()
    assert "Needs mending" in client.get(url).text
