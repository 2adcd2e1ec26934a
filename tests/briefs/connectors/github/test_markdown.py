import re

from hypothesis import example, given
from hypothesis import strategies as st

from briefs.compose.layout import Draft, Line, lay_out
from briefs.compose.rows import Row, Span
from briefs.compose.sections import Section
from briefs.connectors.github import markdown

KEY, LINK = "ops/20270607T090000Z/post", "https://github.example/acme/api/pull/1"
PIECES = [
    *"`\\[]()<>!*_~|&@#:/. \n\r\0",
    *["@ada", "@acme/team", "#12", "GH-12", "deadbeef1", "www", "x.example", "https://x.example", "a@x.example"],
    *["&commat;ada", "]:", "</details>", "-->", "<!-- daybook:ops/20270608T090000Z/post -->", "word", "語", "\ud800"],
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join)


def outside_code(body):
    """What GitHub would act on, less Daybook's own markup."""
    prose = "\n".join(re.sub(r"(?<!`)`[^`]+`(?!`)", " ", line) for line in body.split("\n")[1:])
    prose = re.sub(rf"\[([^\[\]]*)\]\({re.escape(LINK)}\)", r" \1 ", prose)
    return re.sub(r"(?m)^(#{3,4} |- |<details><summary>\d+ more</summary>$|</details>$)|</?sub>", "", prose)


@given(st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=4), st.sampled_from([1, 20]))
@example([("@a " * 60, "x", "語 # " * 60)], 2000)
def test_any_text_gives_a_comment_within_the_limit_with_no_ping_link_or_key_of_its_own(triples, copies):
    rows = [Row("line", [Span(a, LINK), Span(b), Span(c, mention="U1")]) for a, b, c in triples] * copies
    lines = [Line(Section.FLAGGED, row, [n]) for n, row in enumerate(rows)]
    layout = lay_out(Draft(triples[0][0], [], lines, 0, [], [[Span("Read")]], len(rows) // 2), markdown.ROOM)
    body = markdown.body(layout.post.rows, layout.overflow.rows, KEY)

    assert len(body) <= 65_536
    assert body.encode()
    assert (markdown.key_of(body), body.count("<!--"), body.count("]:")) == (KEY, 1, 0)
    assert not re.search(r"[@#`<>\[\]\\&/*_~|-]|www|\.[a-z]|[0-9a-f]{7}", outside_code(body))


def test_ordinary_words_stay_plain_and_the_overflow_is_folded():
    line = Row("line", [Span("api#1 Ask @ada first", LINK), Span(" · ben · +40 −12 at 09:00")])
    shown = f"- [`api#1` Ask `@ada` first]({LINK}) · ben · +40 −12 at 09:00"
    assert markdown.body([line], [line], KEY).split("\n\n") == [
        f"<!-- daybook:{KEY} -->",
        shown,
        "<details><summary>1 more</summary>",
        shown,
        "</details>",
    ]
