"""Making other people's text fit in a line."""

import re

# Controls would act on a terminal, and direction overrides would reorder the rest of the line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_INVISIBLE = " \u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def excerpt(text: str, most: int) -> str:
    """One line of at most so many code points, cut between characters and, where one is near, between words."""
    text = " ".join(_CONTROLS.sub(" ", text).split())
    if not text.strip(_INVISIBLE):
        return ""
    is_right_to_left = bool(_RIGHT_TO_LEFT.search(text, 0, most))
    most -= 2 * is_right_to_left
    if len(text) > most:
        cut = _whole_characters(text[: most + 1], most - 1)
        head = cut.rpartition(" ")[0] if text[len(cut)] != " " else cut
        text = (head if len(head) > most * 0.8 else cut).rstrip(" ,;:") + "…"
    return f"\u2068{text}\u2069" if is_right_to_left else text  # isolated, so that it reorders nothing around it


def _whole_characters(text: str, most: int) -> str:
    if text.isascii():
        return text[:most]
    import regex  # slow to import, and seldom needed

    ends = (match.end() for match in regex.finditer(r"\X", text))
    return text[: max((end for end in ends if end <= most), default=0)]


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
