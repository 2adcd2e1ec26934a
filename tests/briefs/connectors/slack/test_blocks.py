from tests.driver import HOUR


def test_no_section_is_folded_and_the_notification_names_the_first_line_without_a_ping(daybook, slack, support):
    slack.say(support, "<!here> walrus <@U0000000ADA>", ago=9 * HOUR)
    for n in range(7):
        slack.say(support, f"seal {n}", ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    [post] = slack.posts
    assert {block["expand"] for block in post.message["blocks"] if block["type"] == "section"} == {True}
    assert ("walrus" in post.message["text"], "seal" in post.message["text"], post.pings) == (True, False, False)


def test_a_quiet_day_is_one_line(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    [block] = slack.posts[0].message["blocks"]
    assert block["elements"][0]["text"] == "*Ops, Monday June 7* Nothing needs attention."
