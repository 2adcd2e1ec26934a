import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from briefs.connectors.github.answers import InDoubt, Overloaded
from briefs.connectors.github.client import Client
from ledger.errors import Trouble

COMMENTS = "/repos/acme/ops/issues/12/comments"


@pytest.fixture
def untrusted_url(private_key, tmp_path):
    """A server that shows a self-signed certificate to its first caller."""
    key, now = serialization.load_pem_private_key(private_key.read_bytes(), None), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    path = tmp_path / "certificate.pem"
    path.write_bytes(certificate.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, private_key)

    def greet():
        with suppress(OSError):
            context.wrap_socket(server.accept()[0], server_side=True).close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=greet, daemon=True).start()
        yield f"https://127.0.0.1:{server.getsockname()[1]}"


def test_an_untrusted_certificate_proves_that_nothing_was_sent(db, settings, untrusted_url):
    settings.GITHUB_API_URL, settings.GITHUB_TOKEN = untrusted_url, "ghp_secret"
    with pytest.raises(Trouble, match="REQUESTS_CA_BUNDLE") as raised:
        Client().write("POST", COMMENTS, {"body": "brief"})
    assert not isinstance(raised.value, InDoubt)


def test_a_write_that_times_out_is_in_doubt_and_is_not_made_again(db, github, monkeypatch):
    monkeypatch.setattr("briefs.network.deadlines.REQUEST_SECONDS", 2)
    github.open_issue(github.add_repository("acme/ops"), "Daily brief", number=12)
    github.on("comments.create").delay(60)
    with pytest.raises(Overloaded) as raised:
        Client().write("POST", COMMENTS, {"body": "brief"})
    assert isinstance(raised.value, InDoubt)
    assert len(github.requests) == len(github.posts) == 1
