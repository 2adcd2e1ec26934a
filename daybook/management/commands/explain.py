from typing import Any

from django.core.management.base import CommandParser

from daybook.management.base import DaybookCommand, find_brief
from daybook.reports.explain import explain


class Command(DaybookCommand):
    help = "Say what a brief did about a message or pull request, and why. It uses no network."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("url", metavar="URL", help="a link to the message or pull request")

    def handle(self, *args: Any, **options: Any) -> None:
        story = explain(find_brief(options["slug"]), options["url"])
        if story.caption:
            self.say(f"{story.source}: {story.caption}")
        self.say(story.latest.sentence)
        if story.advice:
            self.say(story.advice)
        if story.latest.link:
            self.say(story.latest.link)
        if story.latest.review_id:
            self.say(f"Review {story.latest.review_id} is open for it.")
        if story.earlier:
            self.say("Before that:", *(f"  {step.sentence}" for step in story.earlier))
