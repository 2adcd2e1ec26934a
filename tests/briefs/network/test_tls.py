"""The sandbox speaks plain HTTP, and the real services do not."""

import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from briefs.network import mail
from ledger.errors import Trouble
from tests import mail_server
from tests.briefs.network.test_deadlines import CLIENTS


@pytest.fixture
def certificate(tmp_path):
    """Self-signed, for this machine, with its key."""
    key, now, pem = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), serialization.Encoding.PEM
    name, day = x509.Name.from_rfc4514_string("CN=test"), timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "certificate.pem").write_bytes(signed.public_bytes(pem) + secret)
    return str(path)


@pytest.fixture
def serve(db, settings, certificate):
    """Runs a conversation with the first caller. It is given the socket, and the function that starts TLS."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    def start(converse):
        def answer():
            with suppress(OSError), listener.accept()[0] as caller:
                converse(caller, lambda: context.wrap_socket(caller, server_side=True))

        threading.Thread(target=answer, daemon=True).start()
        return url

    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = settings.SLACK_API_URL = settings.GITHUB_API_URL = f"https://127.0.0.1:{listener.getsockname()[1]}"
        settings.SLACK_BOT_TOKEN = settings.GITHUB_TOKEN = "token"
        yield start


def https(heard):
    def converse(caller, start_tls):
        with start_tls() as secure:
            heard.append(secure.recv(4))
            secure.sendall(b'HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 12\r\n\r\n{"ok": true}')
            while secure.recv(4096):
                pass

    return converse


@pytest.mark.parametrize("client", CLIENTS)
def test_a_trusted_server_is_spoken_to(serve, certificate, monkeypatch, client):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE" if client == "github" else "SSL_CERT_FILE", certificate)
    CLIENTS[client](serve(https(heard := [])))
    assert heard == [b"POST"]


@pytest.mark.parametrize("client", CLIENTS)
def test_an_untrusted_server_is_told_nothing(serve, client):
    with pytest.raises(Trouble):
        CLIENTS[client](serve(https(heard := [])))
    assert heard == []


@pytest.mark.parametrize("starttls", [False, True])
def test_mail_is_encrypted_from_the_start_or_after_starttls(serve, certificate, settings, monkeypatch, starttls):
    def converse(caller, start_tls):
        for reply in [b"220 hello\r\n", b"250-hello\r\n250 STARTTLS\r\n"] * starttls:
            caller.sendall(reply), caller.recv(4096)
        caller.sendall(b"220 go on\r\n" * starttls)
        with start_tls() as secure:
            secure.sendall(b"220 hello\r\n" * (not starttls))
            while command := secure.recv(4096):
                heard.append(command[:4].upper())
                secure.sendall(b"250 ok\r\n")

    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    heard = []
    mail_server.use(settings, serve(converse).replace("https", "smtp+tls" if starttls else "smtp+ssl"))
    mail.check()
    assert heard == [b"EHLO", b"MAIL", b"QUIT"]
