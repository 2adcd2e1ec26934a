import pytest


@pytest.mark.parametrize("is_private", [False, True])
def test_a_run_learns_the_name_of_a_channel_that_was_given_by_its_id(daybook, slack, support, client, is_private):
    leads = slack.add_channel("leads", is_private=is_private)
    daybook.follow_all(support, destination=f"slack:{leads.id}")
    daybook.run()
    client.force_login(daybook.person("vi", "viewer").user)
    for shown in (client.get("/briefs/ops/").text, daybook("status").output, daybook("doctor").output):
        assert "to #leads" in shown
    assert f"slack:{leads.id}" in daybook("export").output
    assert f"slack:{support.id}" in daybook("status", "--json").output


def test_doctor_learns_whom_a_direct_message_reaches(daybook, slack, support):
    ada = slack.add_person("Ada")
    daybook.follow_all(support, destination=f"slack:{ada}")
    assert f"ops, to slack:{ada}" in daybook("status").output
    assert "ops to Ada (DM)" in daybook("doctor").output
    assert "ops, to Ada (DM)" in daybook("status").output
