import pytest

from daybook.settings import environment


@pytest.mark.parametrize("password", ["25/x", "/x", "25?x", "25#x/y", "a@b/c", "a@b?c", "se/cret"])
@pytest.mark.parametrize(("read", "scheme"), [(environment.smtp, "smtp+tls"), (environment.postgresql, "postgres")])
def test_a_password_that_would_change_the_host_is_refused(monkeypatch, read, scheme, password):
    monkeypatch.setenv("ADDRESS", f"{scheme}://ana:{password}@example.com:587/daybook")
    with pytest.raises(environment.BadSetting, match="percent-encoded") as raised:
        read("ADDRESS")
    assert password not in str(raised.value)


def test_a_hash_in_a_mail_password_is_refused(monkeypatch):
    monkeypatch.setenv("ADDRESS", "smtp://ana:25#x@example.com")
    with pytest.raises(environment.BadSetting, match="%23"):
        environment.smtp("ADDRESS")


@pytest.mark.parametrize(("typed", "meant"), [("a%2Fb%3F", "a/b?"), ("a@b", "a@b"), ("a#b", "a#b")])
def test_a_database_password_that_leaves_the_host_alone_is_taken(monkeypatch, typed, meant):
    monkeypatch.setenv("ADDRESS", f"postgres://ana:{typed}@example.com/daybook?application_name=a@b")
    database = environment.postgresql("ADDRESS")
    assert (database["HOST"], database["PASSWORD"]) == ("example.com", meant)


@pytest.mark.parametrize(("server", "port"), [("smtp+tls://a", 25), ("smtp+ssl://a", 465), ("smtp+tls://a:587", 587)])
def test_a_mail_servers_port(server, port):
    assert environment.mailers(server)["default"]["OPTIONS"]["port"] == port
