"""One request to an address that an operator gave. The address is a secret, so no error names it."""

import os
import ssl

import requests

from briefs.network import deadlines, web
from ledger.errors import Trouble


def call(url: str, body: dict[str, str] | None = None) -> None:
    """GET, or POST the body as JSON. The status is the answer, so the body is not waited for."""
    trusted = ssl.get_default_verify_paths()  # the system's authorities, as for the connectors
    verify = os.environ.get("REQUESTS_CA_BUNDLE") or trusted.cafile or trusted.capath or True
    with deadlines.limit(), web.Session() as session:
        try:
            with session.request("POST" if body else "GET", url, json=body, verify=verify) as response:
                status = response.status_code
        except (requests.RequestException, ValueError) as error:
            cause = "no answer came in time" if deadlines.has_passed() else type(error).__name__
            raise Trouble(f"the request failed ({cause})") from None
    if not 200 <= status < 300:
        raise Trouble(f"the answer was HTTP {status}")
