"""The brief form. It has no rules of its own: it turns what was typed into the file's shape, for `spec.parse`."""

import hashlib
from collections.abc import Callable
from typing import Any

from django import forms

from briefs import directory
from briefs.config import editing, spec
from briefs.models import Brief
from briefs.network import deadlines
from briefs.pipeline.preview import check_destination
from briefs.rules import Rules
from daybook.reports import offline
from daybook.web.briefs import boxes
from ledger.errors import Refused, Trouble
from ledger.models import Actor
from ledger.transactions import locked, writing

READER = "reader_"
CHECK_SECONDS = 5.0  # a person is waiting for the page
DEFAULTS = {
    "max_lines": Rules.max_lines,
    "wait_hours": Rules.wait_hours,
    "when_quiet": Rules.when_quiet,
    "repost_approvals": spec.Spec.repost_approvals,
}
SECTIONS = {
    "Name and team": "slug title team",
    "Schedule": "schedule timezone days_off",
    "Sources and destination": "sources destination share_outside options",
    "What earns a line": "urgent watch mute wait_hours ignore_labels ignore_authors max_lines when_quiet",
    "With a language model": "guidance",
    "For one reader": "reader_slack reader_github reader_github_teams reader_away_until",
    "Pings": "people mention",
    "Looking after it": "repost_approvals heartbeat_url paused archived",
}


class Line(forms.CharField):
    def __init__(self, label: str, advice: str = "", **attrs: object) -> None:
        widget = forms.TextInput({"autocomplete": "off", "spellcheck": "false", **attrs})
        super().__init__(label=label, help_text=advice, required=False, widget=widget)


class Box(forms.CharField):
    def __init__(
        self,
        label: str,
        advice: str,
        read: Callable[[str], Any] = boxes.read_list,
        show: Callable[[Any], str] = boxes.show_list,
        rows: int = 1,
    ) -> None:
        widget = forms.Textarea({"rows": rows, "spellcheck": "false"})
        super().__init__(label=label, help_text=advice, required=False, widget=widget)
        self.read, self.show = read, show

    def prepare_value(self, value: Any) -> Any:
        return self.show(value) if isinstance(value, list | dict) else value

    def clean(self, value: Any) -> Any:
        try:
            return self.read(super().clean(value))
        except ValueError as error:
            raise forms.ValidationError(as_sentence(str(error))) from error


def _flag(label: str, advice: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=advice, required=False)


class BriefForm(forms.Form):
    slug = Line("Slug", "Its lasting name, in links and commands.")
    title = Line("Title", "Heads the post. If empty, the slug.")
    team = Line(
        "Team", "Sees it here and decides its reviews. If empty, the slug. A new name makes a new team.", list="teams"
    )

    schedule = Line("Cron schedule", "Minute, hour, day, month, weekday: 30 8 * * 1-5 is 08:30 on weekdays.")
    timezone = Line("Time zone", "Of the schedule, and of every date in this form.", list="zones")
    days_off = Box("Days off", "Dates such as 2027-01-18, with commas. The next edition covers them.")

    sources = Box(
        "Sources",
        "One on each line: slack:#support, github:acme/api, github:acme/* or a pasted link.",
        boxes.read_sources,
        boxes.show_sources,
        rows=5,
    )
    destination = Line(
        "Destination",
        "slack:#daily, a person (slack:U0456789123), an issue (github:acme/ops#12) or email:leads@acme.example.",
    )
    share_outside = _flag(
        "Outsiders may read it", "Allows a Slack Connect channel, a public repository or another domain’s email."
    )
    options = Box(
        "Options of plug-ins",
        'One on each line: chat.username = "Morning".',
        boxes.read_options,
        boxes.show_options,
        rows=2,
    )

    urgent = Box("Urgent words", "Your own words for an emergency, with commas. Outages and breaches need none.")
    wait_hours = Line("Hours to wait", "For an answer in Slack, before a question gets a line.", inputmode="numeric")
    watch = Box("Watch for", "Words or phrases that flag a message, with commas.")
    mute = Box(
        "Mute",
        "Words that skip a message, with commas. One can end: migration until 2027-02-01.",
        boxes.read_mutes,
        boxes.show_mutes,
    )
    ignore_labels = Box("Ignore labels", "Skips pull requests with any of these.")
    ignore_authors = Box("Ignore authors", "Skips pull requests by these GitHub logins.")
    max_lines = Line("Most lines", "1 to 50. The rest go under the post.", inputmode="numeric")
    when_quiet = forms.CharField(
        label="With nothing to report",
        required=False,
        widget=forms.Select(choices=[("say", "Say so"), ("silent", "Post nothing")]),
    )

    guidance = Box(
        "Guidance",
        "What its readers care about, in prose. With it, the brief’s messages go to the model, if one is set up.",
        read=str,
        rows=3,
    )

    reader_slack = Line("Their Slack member id", "Makes it a personal brief, of what waits on this person.")
    reader_github = Line("Their GitHub login", "For pull requests where it is their turn.")
    reader_github_teams = Box("Their GitHub teams", "Teams whose review requests reach them, such as acme/platform.")
    reader_away_until = Line("Away until", "Their first day back. There is no edition before it.", type="date")

    people = Box("Who is who", "One on each line: ada = U0456789123.", boxes.read_people, boxes.show_people, rows=2)
    mention = _flag("Ping whoever’s turn it is", "Only people listed here. Otherwise a brief pings nobody.")

    repost_approvals = Line(
        "Approvals for a repost", "0 to 10 others must agree. Use 0 if you work alone.", inputmode="numeric"
    )
    heartbeat_url = Line("Heartbeat address", "Pinged after each confirmed or quiet edition, for an outside monitor.")
    paused = _flag("Paused", "No scheduled editions. On resuming it catches up.")
    archived = _flag("Archived", "Stopped, with its history kept.")

    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, brief: Brief | None, **initial: object) -> None:
        described = editing.describe(brief) if brief else {}
        super().__init__(data, initial=DEFAULTS | initial | _flat(described))
        self.initial["seen"] = _digests(self._texts(described))
        self.brief = brief
        self.destination_trouble: Trouble | None = None  # one that does not stop the saving
        self.fields["slug"].disabled = bool(brief)
        if "options" not in described and not any(one.options for one in offline.connectors().all().values()):
            del self.fields["options"]

    @property
    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (heading, [self[name] for name in names.split() if name in self.fields])
            for heading, names in SECTIONS.items()
        ]

    def clean(self) -> None:
        given = {name: value for name, value in self.cleaned_data.items() if value and name != "seen"}
        reader = {name.removeprefix(READER): given.pop(name) for name in list(given) if name.startswith(READER)}
        unreadable = set(self.errors)
        try:
            self.spec = spec.parse(given | ({"reader": reader} if reader else {}))
        except spec.Invalid as invalid:
            for key, message in invalid.mistakes:
                name, _, option = key.replace("reader.", READER).partition(".")
                name = "reader_away_until" if name == "reader" else name
                if name not in unreadable:
                    said = f"{option}: {message}." if option else as_sentence(message)
                    self.add_error(name if name in self.fields else None, said)
        if not self.errors:
            self._check_destination()

    def _check_destination(self) -> None:
        """Only a new one is asked about, so that a brief whose destination has since gone can still be edited."""
        if self.brief and self.brief.target == self.spec.target:
            return
        with deadlines.limit(CHECK_SECONDS):
            trouble = check_destination(Brief(target=self.spec.target, share_outside=self.spec.share_outside)).trouble
            directory.learn_people([self.spec.target])
        if trouble and trouble.ended:
            self.add_error("destination", as_sentence(str(trouble)))
        else:
            self.destination_trouble = trouble

    def save(self, by: Actor) -> Brief:
        """Raises `Refused`, rather than overwrite what this person has not seen. A second click is no change."""
        with locked(self.brief.pk) if self.brief else writing():
            current = Brief.objects.filter(slug=self.spec.slug).first()
            if current and not self._is_saved(described := editing.describe(current)):
                if not self.brief:
                    raise Refused(f"There is already a brief called {current}. Choose another slug.")
                self._require_seen(described)
            return editing.save(self.spec, by)

    def _is_saved(self, described: dict[str, Any]) -> bool:
        try:
            return spec.parse(described) == self.spec
        except spec.Invalid:
            return False

    def _texts(self, described: dict[str, Any]) -> dict[str, str]:
        """What each field would hold, in a form opened on this description."""
        given = DEFAULTS | _flat(described)
        return {name: _text(field, given.get(name)) for name, field in self.fields.items() if name != "seen"}

    def _require_seen(self, described: dict[str, Any]) -> None:
        """Fields that this person left alone take the newer values, so that saving again undoes none of those."""
        now, seen = self._texts(described), self.cleaned_data["seen"].split()
        if not (changed := [name for name, text in now.items() if _digest(name, text) not in seen]):
            return
        typed = {name: _text(self.fields[name], self[name].data) for name in changed}
        left_alone = {name: now[name] for name in changed if _digest(name, typed[name]) in seen}
        contested = [name for name in changed if name not in left_alone and typed[name] != now[name]]
        self.data = dict(self.data.items()) | left_alone | {"seen": _digests(now)}
        advice = "Their changes are now in this form, with yours. Check it, and save again."
        if contested:
            advice = f"You both changed {self._labels(contested)}: saving again replaces theirs with yours there."
        raise Refused(
            f"Nothing was saved: somebody changed this brief while you were editing ({self._labels(changed)}). {advice}"
        )

    def _labels(self, names: list[str]) -> str:
        return "; ".join(str(self.fields[name].label) for name in names)


def as_sentence(message: str) -> str:
    return f"{message[:1].upper()}{message[1:]}."


def _flat(described: dict[str, Any]) -> dict[str, Any]:
    reader = {READER + key: value for key, value in described.get("reader", {}).items()}
    return {key: value for key, value in described.items() if key != "reader"} | reader


def _text(field: forms.Field, value: Any) -> str:
    """A value as a browser sends it back. A cleared checkbox sends nothing."""
    if value is None or value is False:
        return ""
    return str(field.prepare_value(value)).replace("\r\n", "\n").strip()


def _digest(name: str, text: str) -> str:
    return f"{name}:{hashlib.blake2s(text.encode(), digest_size=6).hexdigest()}"


def _digests(texts: dict[str, str]) -> str:
    """One for each field, so that a refusal can name what changed."""
    return " ".join(_digest(name, text) for name, text in texts.items())
