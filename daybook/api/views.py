"""One POST for each call. Every refusal is JSON with a `detail`, and has changed nothing."""

import json
import logging
from http import HTTPStatus
from typing import Any

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.security import HttpBearer

from daybook.api import limits, schemas
from daybook.jobs import calls, errors, tokens
from daybook.jobs.operations import Operations
from daybook.models import Token

log = logging.getLogger(__name__)

CALLS: tuple[type[calls.Call[Any]], ...] = (
    calls.StartRun,
    calls.OpenSource,
    calls.Offer,
    calls.Report,
    calls.Skip,
    calls.Advance,
    calls.Lose,
    calls.CloseSource,
    calls.EndRun,
)
REFUSALS = frozenset({400, 401, 409, 411, 413, 422, 429, 503})
MOST_MISTAKES_SHOWN = 10
DESCRIPTION = f"""The ledger of one recurring job. `daybook token JOB` prints its bearer token.

You name each run, block and attempt, and number a block's moves. So if an answer is lost, or is 429 or 5xx, repeat the
same request: it changes nothing more. Act only when an offer is answered with `send`, act once, and report.

409 means that a newer run has taken the source over. Any other 4xx is a refusal, which changed nothing and says why in
`detail`. A body may have {limits.LARGEST_BODY:,} bytes."""

_rates = limits.Rates()


class JobToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        """The limits are checked here because nothing has read the body yet."""
        if found := tokens.find(token):
            _rates.check(found.digest)
            limits.check_size(request)
        return found


api = NinjaAPI(title="Daybook", version="1", description=DESCRIPTION, auth=JobToken(), docs_url=None)


def _add(kind: type[calls.Call[Any]]) -> None:
    def view(request: Any, body: Any) -> Any:
        try:
            call = schemas.as_call(kind, body)
        except (TypeError, ValueError) as error:
            raise errors.Refused(str(error)) from error
        answer = Operations(request.auth.job).perform(call)
        if kind is calls.StartRun:
            tokens.note_use(request.auth)
        return answer

    view.__annotations__["body"] = schemas.body_of(kind)
    answers = {HTTPStatus.OK.value: kind.answer, REFUSALS: schemas.Problem}
    name = kind.path.replace("/", "_")
    api.post(kind.path, response=answers, operation_id=name, summary=name, description=kind.__doc__)(view)


for _kind in CALLS:
    _add(_kind)


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> HttpResponse:
    return JsonResponse({"detail": detail}, status=status, headers=headers)


@api.exception_handler(AuthenticationError)
def _unknown_token(request: HttpRequest, error: Exception) -> HttpResponse:
    detail = "The token is missing, wrong or revoked. `daybook token JOB` prints a new one."
    return refusal(HTTPStatus.UNAUTHORIZED, detail, {"WWW-Authenticate": "Bearer"})


@api.exception_handler(HttpError)
def _turned_away(request: HttpRequest, error: HttpError) -> HttpResponse:
    match error.__cause__:  # ninja raises this from whatever the JSON parser raised
        case RecursionError():
            return refusal(error.status_code, "The body is nested too deeply.")
        case json.JSONDecodeError() | UnicodeDecodeError() as cause:
            return refusal(error.status_code, f"The body is not JSON: {cause}.")
    is_too_fast = error.status_code == HTTPStatus.TOO_MANY_REQUESTS
    return refusal(error.status_code, error.message, {"Retry-After": "1"} if is_too_fast else None)


@api.exception_handler(ValidationError)
def _wrong_shape(request: HttpRequest, error: ValidationError) -> HttpResponse:
    mistakes = [
        f"{'.'.join(map(str, found['loc'][2:]))[:80] or 'The body'}: {found['msg']}."
        for found in error.errors[:MOST_MISTAKES_SHOWN]
    ]
    return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(mistakes))


@api.exception_handler(errors.Refused)
def _refused(request: HttpRequest, error: Exception) -> HttpResponse:
    return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))


@api.exception_handler(errors.Overtaken)
def _overtaken(request: HttpRequest, error: Exception) -> HttpResponse:
    return refusal(HTTPStatus.CONFLICT, str(error))


@api.exception_handler(DatabaseError)
def _database_failed(request: HttpRequest, error: Exception) -> HttpResponse:
    log.error("The database failed in %s: %s", request.path, error)
    return refusal(HTTPStatus.SERVICE_UNAVAILABLE, "Daybook's database failed. Repeat the call.", {"Retry-After": "1"})
