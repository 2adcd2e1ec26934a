"""People look at the site, and the judge looks over their shoulders."""

from urllib.parse import urlencode

from briefs.models import Edition
from daybook.workers import page_tasks
from reconciliation.models import Review
from tests.simulation import judge_leaks
from tests.simulation.record import Broken


def visit(world):
    """Somebody who is no admin looks at what one brief has lately said, asked or left out."""
    random = world.random
    name, slug = random.choice(["ana", "bo", "vic"]), random.choice(list(world.briefs))
    editions = Edition.objects.filter(brief__slug=slug).order_by("-pk").values_list("pk", flat=True)[:4]
    reviews = Review.objects.filter(job__slug=slug).order_by("-pk").values_list("pk", flat=True)[:2]
    messages = [said for said in world.record.said.values() if said.source in world.channels][-6:]
    links = [world.slack.permalink(said.place, said.handle) for said in messages]
    paths = [
        *(f"/editions/{pk}/" for pk in editions),
        *(f"/reviews/{pk}/" for pk in reviews),
        *(f"/briefs/{slug}/why/?{urlencode({'link': link})}" for link in random.sample(links, 3)),
        f"/briefs/{slug}/snoozes/",
        f"/audit/export.csv?brief={slug}",
    ]
    look(world, name, slug, random.sample(paths, 4))
    world.counts["visits"] += 1
    if name != "vic" and not world.briefs[slug].get("archived") and random.random() < 0.2:
        path = world.browser.post(f"/briefs/{slug}/preview/").url
        world.tap.as_process(lambda: page_tasks.perform(path.split("/")[-2]), None)
        look(world, name, slug, [path])


def look(stage, name, slug, paths):
    stage.browser.force_login(stage.people[name].user)
    for path in paths:
        if (page := stage.browser.get(path)).status_code != 200:
            raise Broken(f"{path} answers {name} with {page.status_code}.")
        judge_leaks.page(stage, name, slug, path, page.getvalue().decode())
