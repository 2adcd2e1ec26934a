"""A real OpenID Connect provider on loopback, standing in for both Slack's and a company's."""

import oidc_provider_mock
import pytest
import requests

from daybook.settings import sign_in


class Provider:
    def __init__(self, url):
        self.url = url

    def knows(self, subject, **claims):
        requests.put(f"{self.url}/users/{subject}", json=claims, timeout=10).raise_for_status()
        return subject

    def knows_member(self, member_id, **claims):
        return self.knows(member_id, **{"https://slack.com/user_id": member_id}, **claims)

    def answer(self, client, which, subject, **sent):
        """Press the site's button and sign in at the provider. Returns the address that the browser is sent back to."""
        address = client.post(f"/accounts/oidc/{which}/", sent).context["address"]
        assert address.startswith(self.url)
        form = {"sub": subject} if subject else {"action": "deny"}
        return requests.post(address, form, allow_redirects=False, timeout=10).headers["Location"]

    def sign_in(self, client, which, subject, **sent):
        return client.get(self.answer(client, which, subject, **sent), follow=True)


@pytest.fixture(scope="module")
def provider_server():
    with pytest.MonkeyPatch.context() as patch, oidc_provider_mock.run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield f"http://127.0.0.1:{server.server_port}"


@pytest.fixture
def provider(provider_server, settings, monkeypatch, slack):
    for name, value in {
        "SLACK_BOT_TOKEN": slack.token,
        "SLACK_CLIENT_ID": "for-slack",
        "SLACK_CLIENT_SECRET": "slack-client-secret",
        "SLACK_OIDC_ISSUER": provider_server,
        "DAYBOOK_OIDC_NAME": "Okta",
        "DAYBOOK_OIDC_ISSUER": provider_server,
        "DAYBOOK_OIDC_CLIENT_ID": "for-okta",
        "DAYBOOK_OIDC_CLIENT_SECRET": "okta-client-secret",
    }.items():
        monkeypatch.setenv(name, value)
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": sign_in.providers()}}
    settings.DAYBOOK_OIDC_DOMAINS = ["acme.example"]
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "testserver"]
    return Provider(provider_server)
