"""One request to an address that an operator gave. The address is a secret, so no error names it."""

import json
from http.client import HTTPException
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request, UnknownHandler

from ledger.errors import Trouble

TIMEOUT_SECONDS = 10


def call(url: str, body: dict[str, str] | None = None) -> None:
    """GET, or POST the body as JSON."""
    # No file: addresses, and no redirects, which would turn a POST into a GET and call that a success.
    opener = OpenerDirector()
    for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler(), UnknownHandler()):
        opener.add_handler(handler)
    headers = {"User-Agent": "Daybook"} | ({"Content-Type": "application/json"} if body else {})
    try:
        request = Request(url, json.dumps(body).encode() if body else None, headers)
        with opener.open(request, timeout=TIMEOUT_SECONDS) as response:
            status = response.status
    except (OSError, HTTPException, ValueError) as error:
        raise Trouble(f"the request failed ({type(getattr(error, 'reason', error)).__name__})") from None
    if not 200 <= status < 300:
        raise Trouble(f"the answer was HTTP {status}")
