import sys
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser

from briefs.config import values
from briefs.links import page
from daybook.management.base import SHELL, WRONG_USAGE, DaybookCommand
from daybook.web.accounts import links, people
from ledger.errors import Refused
from ledger.items import storable
from ledger.models import Membership

ADMIN = "admin"


class Command(DaybookCommand):
    help = "Add a person, and their team if it is new. Given someone who exists, add a team or a Slack id."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME", type=storable, help="what they sign in with")
        parser.add_argument(
            "--role",
            type=str.lower,
            choices=[*Membership.Role.values, ADMIN],
            help="viewers look and members decide, both per team; admins do everything",
        )
        parser.add_argument("--team", help="needed for a viewer or a member")
        parser.add_argument("--email", default="", type=storable, help="where their alerts go")
        parser.add_argument(
            "--slack", default="", metavar="ID", help="their Slack member id, to read their own briefs' private lines"
        )
        parser.add_argument(
            "--password-stdin", action="store_true", help="read the password; otherwise a link to set one is printed"
        )

    def handle(self, *, name: str, role: str | None, team: str | None, email: str, slack: str, **options: Any) -> None:
        if not role:
            is_more_given = team or email or options["password_stdin"]
            if not slack or is_more_given or not (known := people.find(name)):
                raise CommandError("Give a role with --role: viewer, member or admin.", returncode=WRONG_USAGE)
            _give_slack_id(known, slack)
            self.say(f"{known} has the Slack id {people.slack_id(known)}.")
            return
        if role != ADMIN and not team:
            raise CommandError(f"A {role} belongs to a team. Name it with --team.", returncode=WRONG_USAGE)
        try:
            slug = values.slug(team) if team else None
        except ValueError as error:
            raise Refused(f"For the team, {error}.") from error
        password = _read_password() if options["password_stdin"] else None
        with people.changing():
            if known := people.find(name):
                _require_another_team(known, role, slug, is_more_given=bool(email) or password is not None)
            person = known or people.add(name, SHELL, email=email, password=password)
            if slack:
                _give_slack_id(person, slack)
            if role == ADMIN:
                people.set_admin(person, True, SHELL)
            if slug:
                in_team = Membership.Role.MEMBER if role == ADMIN else role
                people.set_role(person, people.team_called(slug, SHELL), in_team, SHELL)
        standing = "an admin" if role == ADMIN else f"a {role} of {slug}"
        self.say(f"{person} is now also {standing}." if known else f"Added {person}, {standing}.")
        if not known and password is None:
            self._print_link(person)

    def _print_link(self, person: User) -> None:
        path = links.password_link(person)
        self.say(f"They set a password at this link, which works once, for {links.lifetime().days} days:")
        self.say(page(path) or f"http://127.0.0.1:8000{path}")
        if not page(path):
            self.say("If the site is at another address, use that one, and set DAYBOOK_URL.")


def _give_slack_id(person: User, typed: str) -> None:
    """The person's name may have been typed by mistake, so an id that they have is never replaced."""
    with people.changing():
        if (current := people.slack_id(person)) and current != people.free_slack_id(typed, person):
            raise Refused(f"{person} has the Slack id {current}. An admin can change that under People, at /admin/.")
        people.set_slack_id(person, typed, SHELL)


def _read_password() -> str:
    """Its first line, without what an editor or a shell puts around it."""
    try:
        password = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise Refused("The password is not UTF-8 text.") from error
    if storable(password) != password:
        raise Refused("The password is not UTF-8 text.")
    if not password:
        raise Refused("No password came on standard input. Leave out --password-stdin to get a link instead.")
    return password


def _require_another_team(person: User, role: str, slug: str | None, is_more_given: bool) -> None:
    """An existing name may be a mistake, so this command never changes a password, a role or who is an admin."""
    taken = f"There is already a person called {person}"
    if not person.is_active:
        raise Refused(f"{taken}, who is deactivated. An admin can bring them back under People, at /admin/.")
    if role == ADMIN:
        raise Refused(f"{taken}. Choose another name, or have an admin change them under People, at /admin/.")
    if membership := Membership.objects.filter(user=person, team__slug=slug).first():
        raise Refused(f"{taken}, a {membership.role} of {slug}. An admin can change that under People, at /admin/.")
    if is_more_given:
        raise Refused(f"{taken}. To add them to {slug} too, leave out --password-stdin and --email.")
