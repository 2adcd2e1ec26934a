import re

import pytest

from daybook.reports import offline
from daybook.web.filters import LongSelect
from tests.daybook.web.situations import uncertain_post


@pytest.mark.parametrize(
    "path",
    [
        "/editions/",
        "/editions/?state=uncertain",
        "/editions/?state=confirmed&brief=ops",
        "/audit/?about=Editions",
        "/audit/?about=Reviews&brief=ops",
        "/admin/briefs/edition/?state__exact=confirmed",
        "/admin/ledger/effect/?state__exact=uncertain",
    ],
)
def test_a_filter_finds_the_same_rows_whether_they_are_few_or_many(daybook, slack, support, client, monkeypatch, path):
    uncertain_post(daybook, support, applied=False)
    daybook.apply({"slug": "ops", "sources": ["slack:#support"]}, {"slug": "web", "sources": ["slack:#support"]})
    daybook.run_tomorrow()
    client.force_login(daybook.person("root", "admin").user)

    def rows():
        return re.findall(r'href="(/[a-z/]+/\d+/)', client.get(path).text)

    few = rows()
    monkeypatch.setattr("daybook.web.paging.MANY", 0)
    monkeypatch.setattr("daybook.web.paging.FEW", 0)
    assert few
    assert rows() == few


def test_a_long_select_escapes_its_choices_and_keeps_the_chosen_one():
    drawn = LongSelect(choices=[("", "All"), ('"a', "<b>")]).render("who", '"a', {"id": "id_who"})
    options = '<option value="">All</option><option value="&quot;a" selected>&lt;b&gt;</option>'
    assert drawn == f'<select name="who" id="id_who">{options}</select>'


def test_pages_share_their_connectors_until_a_setting_changes(settings):
    first = offline.connectors()["slack"]
    assert offline.connectors()["slack"] is first
    settings.SLACK_BOT_TOKEN = "xoxb-another"
    assert offline.connectors()["slack"] is not first
