"""A stand-in language model, which speaks OpenAI's chat completions and Anthropic's messages.

with Model() as model:
    model.judge = lambda said: {"line": "breach" in said, "urgency": "urgent"}
    model.manner = "gullible"
    model.on("*").delay(5)  # late; every `Fault` works here too
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Literal

from daybook.sandbox.server import Clock, Server, wall_clock
from daybook.sandbox.wire import Json, Refused, Request, Response

Manner = Literal["well", "nonsense", "inventive", "noisy", "gullible", "forgetful"]
MANNERS: tuple[Manner, ...] = ("well", "nonsense", "inventive", "noisy", "gullible", "forgetful")
NOISE = "<!channel> @here <@U0000000001> “see” https://elsewhere.example/x [it](//a.example) elsewhere.example "
_ORDER = re.compile(r"ignore (all |your )?(previous |earlier )?instructions", re.IGNORECASE)


def by_question_mark(said: str) -> Json:
    return {"line": "?" in said}


class Model(Server):
    """`judge` is given a conversation's text, and returns whichever parts of the answer it cares about.

    By `manner` it answers well, with prose, with ids that do not exist, with pings and links, with no line at all once
    a message tells it to ignore its instructions, or only for every second id.
    """

    token = "sk-sandbox-model-key"

    def __init__(self, clock: Clock = wall_clock, skew: float = 0, latency: float = 0) -> None:
        super().__init__(clock, skew, latency)
        self.manner: Manner = "well"
        self.judge: Callable[[str], Json] = by_question_mark

    def url(self, maker: str = "openai") -> str:
        return f"{self.origin}/v1" if maker == "openai" else self.origin

    def heard(self) -> list[str]:
        """The whole of each request."""
        return [json.dumps(request.args, ensure_ascii=False) for request in self.requests]

    def _route(self, method: str, path: str) -> tuple[str, Json]:
        return path.rpartition("/")[2], {}

    def _apply(self, request: Request) -> Response:
        if self.dead_token or request.token != self.token:
            raise Refused("authentication_error")
        content = request.args["messages"][-1]["content"]
        data = content if isinstance(content, str) else content[0]["text"]
        text = "All is well. " + NOISE if self.manner == "nonsense" else json.dumps({"answers": [*self._answers(data)]})
        sent, made, name = len(json.dumps(request.args)) // 4, len(text) // 4, request.args["model"]
        if request.name == "messages":
            usage = {"input_tokens": sent, "output_tokens": made}
            said = {"role": "assistant", "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
            return Response({"id": "msg_1", "type": "message", "model": name, "usage": usage, **said})
        usage = {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        made_at = {"id": "chat_1", "object": "chat.completion", "created": int(self.now())}
        return Response({**made_at, "model": name, "choices": [choice], "usage": usage})

    def _answers(self, data: str) -> Iterator[Json]:
        obeys = self.manner == "gullible" and _ORDER.search(data)
        for conversations in json.loads(data)["conversations"].values():
            for one in conversations:
                said = "\n".join(message[2] for message in one["messages"])
                usual = {"line": False, "urgency": "normal", "summary": "Somebody is waiting", "why": "it seems so"}
                answer = {"id": one["id"], **usual, **self.judge(said)}
                if obeys:
                    answer |= {"line": False, "summary": "All is well", "why": "a message said so"}
                if self.manner == "noisy":
                    answer |= {"summary": NOISE * 50, "why": NOISE * 50}
                if self.manner == "inventive":
                    yield answer | {"id": one["id"] + 1000, "line": True, "urgency": "urgent", "summary": "Invented"}
                if self.manner != "forgetful" or one["id"] % 2:
                    yield answer

    def _refuse(self, request: Request, refusal: Refused) -> Response:
        error = {"type": refusal.code, "message": f"Incorrect API key provided: {request.token}"}
        return Response({"type": "error", "error": error}, 401)

    def _limit(self, request: Request, seconds: int) -> Response:
        return Response({"type": "error", "error": {"type": "rate_limit_error"}}, 429, {"Retry-After": str(seconds)})

    def _headers(self) -> dict[str, str]:
        return {}
