import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from briefs.connectors.github.connector import GitHub


@pytest.fixture
def api(daybook, github):
    """A repository to read."""
    return github.add_repository("acme/api")


@pytest.fixture
def connector(db, github):
    return GitHub()


@pytest.fixture(scope="session")
def private_key(tmp_path_factory):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    path = tmp_path_factory.mktemp("app") / "key.pem"
    path.write_bytes(rsa.generate_private_key(65537, 2048).private_bytes(*form))
    return path


@pytest.fixture
def as_app(github, settings, private_key):
    settings.GITHUB_TOKEN, settings.GITHUB_APP_PRIVATE_KEY_FILE = "", str(private_key)
    settings.GITHUB_APP_ID, settings.GITHUB_APP_INSTALLATION_ID = str(github.app_id), str(github.installation_id)
