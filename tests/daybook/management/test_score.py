import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

pytestmark = pytest.mark.django_db


def row(number, text, label):
    at = f"2027-03-01T{10 + 2 * number}:00:00Z"
    return json.dumps({"id": number, "at": at, "channel": "help", "user": f"p{number}", "text": text, "label": label})


def test_score_gives_the_figures_and_each_mistake(tmp_path):
    rows = [row(1, "Who has the key?", 1), row(2, "Where is the mop?", 0), row(3, "hmm", 1), row(4, "Why?", None)]
    (path := tmp_path / "chat.jsonl").write_text("\n".join(rows))
    call_command("score", path, "--mistakes", stdout=(out := StringIO()))
    assert out.getvalue().splitlines() == [
        "missed 3: “hmm” (no rule fits it)",
        "noise 2: “Where is the mop?” (it is a question, and nobody has answered it)",
        "chat.jsonl: precision 0.50, recall 0.50, urgent on top 0 of 0",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{", "line 1 is not a message"), ("{}", "line 1 has no 'at'"), (row(1, "hi", None), "no message with a label")],
)
def test_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "chat.jsonl").write_text(content)
    with pytest.raises(CommandError, match=cause):
        call_command("score", path)


def test_model_is_scored_within_the_limits_of_an_edition(tmp_path, model):
    rows = [row(1, "Checkout is down for all customers, SEV1", 1), row(2, "Where is the mop?", 0), row(3, "hmm", 1)]
    (path := tmp_path / "chat.jsonl").write_text("\n".join(rows))
    model.judge = lambda said: {"line": said == "hmm"}
    call_command("score", path, "--model", stdout=(out := StringIO()))
    assert "precision 1.00, recall 1.00" in out.getvalue()
    assert "openai:any: 1 call" in out.getvalue()
