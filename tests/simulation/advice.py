"""A model that advises badly and fails often, and the promises about what it is sent."""

import json
from random import Random

from django.test import override_settings

from daybook.sandbox import Model
from daybook.sandbox.model import MANNERS
from tests.simulation.record import TOKEN, Broken, Witness, quoted

COUNT = "left out by the model"
FAILURES = {
    "request lost": lambda world, call: call.hang_up(),
    "error": lambda world, call: call.status(500),
    "answer cut off": lambda world, call: call.cut_off(),
    "answer trickles": lambda world, call: call.trickle(every=0.001).after(lambda: world.wait(61)),
}


class WitnessedModel(Witness, Model):
    """It would hide every watch hit and a third of the rest. Its reasons quote the text, so they can leak."""

    def __init__(self, world):
        super().__init__(world)
        self.random, self.judge, self.refused_tokens, self.began = Random(world.seed), self._whim, set(), {}
        self.is_trusted = self.random.random() < 0.5  # with private text

    def _receive(self, connection, body):
        request = super()._receive(connection, body)
        self.began[id(request)] = self.stage.tap.began_at
        self.manner = self.random.choice(["well"] * 6 + list(MANNERS))
        if not self.stage.is_calm and self.random.random() < 0.15:
            what, spoil = self.random.choice(list(FAILURES.items()))
            self.stage.struck(f"{what} (model)")
            spoil(self.stage, self.on("*"))
        return request

    def _whim(self, said):
        tokens = TOKEN.findall(said)
        line = "urgent" not in said and self.random.random() < 0.67
        self.refused_tokens.update(() if line else tokens)
        urgency = self.random.choice(["normal", "normal", "high", "urgent"])
        return {"line": line, "urgency": urgency, "why": " ".join(tokens)}


def install(world):
    """In every third world. It has dice of its own, so the other worlds are as they would be without it."""
    if world.seed % 3 == 1:
        world.model = model = world.enter_context(WitnessedModel(world))
        maker = model.random.choice(["openai", "anthropic"])
        chosen = {"DAYBOOK_MODEL": f"{maker}:any", "DAYBOOK_MODEL_URL": model.url(maker)}
        world.enter_context(override_settings(**chosen, DAYBOOK_MODEL_KEY=model.token))


def nothing_private_was_sent(stage):
    """A channel counts as private if it was so for all the life of the process that asked."""
    for request in stage.model.requests if stage.model else ():
        heard = quoted(stage, json.dumps(request.args))
        for said in heard:
            if None in stage.record.readers[said.place].during(stage.model.began[id(request)], request.at):
                continue
            if not stage.model.is_trusted or any(other.place != said.place for other in heard):
                raise Broken(f"Leaked: {said.token} of {said.source} went to the model, or went with wider text.")


def was_openly_left_out(stage, said, texts):
    """The model may take away any line but a watch hit or a request of the reader, if a post counts it."""
    if not stage.model or said.token not in stage.model.refused_tokens or said.kind == "urgent":
        return False
    return any(COUNT in text for text in texts)
