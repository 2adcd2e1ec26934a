from briefs import own
from daybook.web.accounts import people
from tests.driver import MINUTE


def test_only_its_owner_hears_of_an_own_briefs_review(daybook, slack, support, webhook, settings, mailoutbox):
    settings.EMAIL_URL = "smtp://127.0.0.1"
    root, ben = daybook.person("root", "admin"), daybook.person("ben")
    for by in (root, ben):
        people.set_email(by.user, f"{by}@example.com", root)
    support.members.append(member := slack.add_person("ben"))
    people.set_slack_id(ben.user, member, root)
    own.configure(True, [], root)
    own.save(own.Wishes([f"slack:{support.id}"]), ben)
    support.members.clear()
    daybook.run()
    daybook.wait(6 * MINUTE)
    daybook.run()
    assert [mail.to for mail in mailoutbox] == [["ben@example.com"]]
    assert webhook.heard == []
