"""One call to the model, through pydantic-ai. It is slow to import, so nothing loads this before a call is due."""

import asyncio
from collections.abc import Iterator
from typing import Any, Literal

import httpx2
from pydantic import BaseModel, ValidationError
from pydantic_ai import ModelRequest
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles import ModelProfile

from briefs.advice import settings
from briefs.advice.asking import TOO_LATE, Reply
from briefs.advice.prompt import Answer
from briefs.network import calls, deadlines, web
from ledger.errors import Trouble

# The makers' clients also report on the machine, and add headers from their own environment variables.
_HEADERS = ("accept", "anthropic-beta", "anthropic-version", "authorization", "content-type", "x-api-key")
_NO_KEY = "none"  # for a server that needs no key; without one, a client would look for the maker's own
_ADVICE = {
    401: "check DAYBOOK_MODEL_KEY",
    403: "check DAYBOOK_MODEL_KEY",
    400: "check that the model takes a JSON schema for its answers",
    404: "check DAYBOOK_MODEL and DAYBOOK_MODEL_URL",
}
UNUSABLE = Trouble("the model gave no usable answer", "check that it takes a JSON schema for its answers")


class _Answer(BaseModel):
    id: int
    why: str
    line: bool
    urgency: Literal["normal", "high", "urgent"]
    summary: str


class _Answers(BaseModel):
    answers: list[_Answer]


class _Transport(httpx2.AsyncBaseTransport):
    """Daybook's own HTTP, with its deadline and its size limit. It may block, since each call has its own thread."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = {name: request.headers[name] for name in _HEADERS if name in request.headers}
        calls.count("model")
        with web.Session() as session:
            response = session.post(str(request.url), await request.aread(), headers=headers)
            body = web.body(response)
        return httpx2.Response(response.status_code, content=body, headers={"Content-Type": "application/json"})


def load() -> Model:
    """Raises `Trouble` for a bad setting."""
    maker, name = settings.MODEL.value
    profile = ModelProfile(supports_json_schema_output=True)
    options: dict[str, Any] = {
        "base_url": settings.URL.value or settings.MAKERS[maker],
        "api_key": settings.KEY.value or _NO_KEY,
        "max_retries": 0,
        "http_client": httpx2.AsyncClient(transport=_Transport(), trust_env=False, timeout=settings.SECONDS.value),
    }
    if maker == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(anthropic_client=AsyncAnthropic(**options))
        return AnthropicModel(name, provider=anthropic, profile=profile)
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=AsyncOpenAI(**options)), profile=profile)


def call(model: Model, instructions: str, data: str, most_tokens: int) -> Reply:
    """Use it inside `deadlines.limit`. No failure is raised, and none quotes the server, which may quote the text."""
    schema = OutputObjectDefinition(_Answers.model_json_schema(), "answers", strict=True)
    request = model_request(
        model,
        [ModelRequest.user_text_prompt(data, instructions=instructions)],
        model_settings={"max_tokens": most_tokens},
        model_request_parameters=ModelRequestParameters(output_mode="native", output_object=schema),
        instrument=False,
    )
    try:
        response = asyncio.run(request)
    except Exception as error:  # a malformed answer can fail anywhere in the libraries
        return Reply(trouble=_trouble(error))
    tokens = (response.usage.input_tokens, response.usage.output_tokens)
    try:
        given = _Answers.model_validate_json((response.text or "").strip().removeprefix("```json").strip("`"))
    except ValidationError:
        return Reply({}, *tokens, UNUSABLE)
    return Reply({one.id: Answer.cleaned(vars(one)) for one in reversed(given.answers)}, *tokens)


def _trouble(error: Exception) -> Trouble:
    if isinstance(error, ModelHTTPError):
        advice = _ADVICE.get(error.status_code, "")
        return Trouble(f"the model’s server answered with status {error.status_code}", advice)
    if deadlines.has_passed():
        return TOO_LATE
    if any(isinstance(cause, OSError) for cause in _causes(error)):
        return Trouble("the connection to the model failed", "check DAYBOOK_MODEL_URL")
    return UNUSABLE


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
