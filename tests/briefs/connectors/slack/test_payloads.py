import pytest

from briefs.connectors.slack import groups
from daybook.sandbox.slack.workspace import forwarded, preview, table
from ledger.models import Item
from tests.driver import HOUR


def stored(daybook):
    daybook.apply(sources=["slack:#support"])
    assert daybook.run() == 0
    return Item.objects.get()


def test_a_links_preview_is_not_its_senders_words(daybook, slack, support):
    slack.say(support, "fyi <https://example.com/7>", attachments=[preview("Why does it hang?", "Anyone?")])
    assert stored(daybook).text == "fyi <https://example.com/7>"


def test_a_pasted_table_is_read_row_by_row(daybook, slack, support):
    slack.say(support, "Today", attachments=[table(["Shop", "Errors"], ["A & B", 7])])
    assert stored(daybook).text == "Today\nShop | Errors\nA &amp; B | 7"


def test_forwarded_words_are_kept_apart_from_the_senders(daybook, slack, support):
    slack.say(support, "From a customer", attachments=[forwarded("U0000000CYD", "Exports are empty")])
    item = stored(daybook)
    assert item.text[item.data["forwarded"] :].strip() == "Exports are empty"


def test_an_email_is_its_subject_and_body_as_plain_text(daybook, slack, support):
    slack.send_email(support, "Invoice 12", "Please pay <!channel>")
    item = stored(daybook)
    assert (item.text, item.data["email"]) == ("Invoice 12\nPlease pay &lt;!channel&gt;", True)


def test_a_forms_post_names_who_asked(daybook, slack, support):
    slack.submit_form(support, "Ask IT", "U0000000BEN", "My screen flickers")
    assert stored(daybook).data.items() >= {"form": True, "requester": "U0000000BEN"}.items()


@pytest.mark.parametrize(("is_edited", "times"), [(False, 0), (True, 1)])
def test_a_stored_message_is_no_news_for_being_read_better(daybook, slack, support, is_edited, times):
    ts = slack.say(support, "The list", ago=HOUR)
    daybook.apply(sources=["slack:#support"], watch=["frozen"])
    daybook.run()
    daybook.wait(HOUR)
    support.change(ts, attachments=[table(["Lisbon", "frozen"])])  # as if it had been there, and was not read
    if is_edited:
        slack.edit(support, ts, "The list")
    daybook.run_tomorrow()
    assert ("frozen" in Item.objects.get().text, slack.times_posted("The list")) == (True, times)


@pytest.mark.parametrize(("has_reader", "has_scope", "calls"), [(True, True, 1), (False, True, 0), (True, False, 0)])
def test_groups_are_listed_once_and_only_for_a_reader(daybook, slack, support, has_reader, has_scope, calls):
    ada = slack.add_person("ada")
    oncall = slack.add_group("oncall", [ada])
    slack.add_channel("other")
    if not has_scope:
        slack.scopes.remove(groups.SCOPE)
    daybook.apply(sources=["slack:#support", "slack:#other"], **({"reader": {"slack": ada}} if has_reader else {}))
    assert daybook.run() == 0
    assert (len(slack.calls("usergroups.list")), groups.of(ada)) == (calls, {oncall} if calls else set())


def test_doctor_names_the_scope_that_an_older_app_lacks_without_failing(daybook, slack):
    slack.scopes.remove(groups.SCOPE)
    result = daybook("doctor")
    assert (result.status, "usergroups:read is missing" in result.output) == (0, True)
