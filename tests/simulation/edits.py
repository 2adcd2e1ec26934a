"""The briefs that a world begins with, and how people edit them."""

from tests.simulation.stage import MEMBER_IDS

SCHEDULES = ["0 9 * * *", "30 8 * * 1-5", "30 2 * * *", "30 1 * * 0,2,4", "0 9 * * 1,4"]
ZONES = ["UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe"]
INCLUDES = {"all": "all", "watch": "attention", "help": "questions", "ana": "attention"}  # by slug


def create_briefs(world):
    random = world.random
    slugs = ["all", "all", "watch", "help"] + ["ana", "ana"] * world.has_private
    for slug in dict.fromkeys(random.choices(slugs, k=random.choice([1, 2, 2]))):
        for name in world.sources:
            world.options[slug, name] = _first_options(world, slug, name)
        personal = {"destination": f"slack:{MEMBER_IDS['ana']}", "reader": {"slack": MEMBER_IDS["ana"]}}
        world.configure(
            slug,
            schedule=random.choice(SCHEDULES),
            timezone=random.choice(ZONES),
            sources=_spelt(world, slug, world.sources),
            watch=["urgent"],
            **({"guidance": f"Whatever {slug} needs"} if world.model else {}),
            max_lines=random.choice([2, 8]),
            when_quiet=random.choice(["say", "silent"]),
            repost_approvals=random.choice([0, 1, 1, 2]),
            **(personal if slug == "ana" else {"destination": random.choice(world.destinations)}),
        )


def _first_options(world, slug, name):
    if name not in world.channels:
        return {"include": "all"}
    options = {"include": "alerts" if name == "#alerts" else INCLUDES[slug]}
    options["share_private"] = world.has_private and slug != "ana" and world.random.random() < 0.5
    options |= {"share_with_model": True} if world.model and world.model.is_trusted else {}
    return options | ({"retention_days": world.declared_retention} if world.declared_retention else {})


def _spelt(world, slug, names, *, names_successor=False):
    """A private successor is followed only if the brief gives its id, so that spells one channel twice."""
    spelt = [
        {"from": f"{'slack' if name in world.channels else 'github'}:{name}", **world.options[slug, name]}
        for name in names
    ]
    if names_successor and (change := world.record.replacement) and change.name in names:
        spelt.append({"from": f"slack:{change.new}", **world.options[slug, change.name]})
    return spelt


def edit_some_brief(world):
    random = world.random
    slug, channel = random.choice(list(world.briefs)), random.choice(world.channels)
    names, options = list(world.record.setups[slug].latest.includes), world.options[slug, channel]

    def sources(names, **changes):
        options.update(changes)
        return {"sources": _spelt(world, slug, names, names_successor=random.random() < 0.3)}

    edits = [
        lambda: {"destination": random.choice(world.destinations)},
        lambda: {"schedule": random.choice(SCHEDULES)},
        lambda: {"max_lines": random.choice([1, 2, 8])},
        lambda: {"paused": random.random() < 0.5},
        lambda: {"paused": False, "archived": random.random() < 0.3},
        lambda: sources(random.sample(world.sources, random.randint(1, len(world.sources)))),
    ]
    if world.has_private:
        edits += [lambda: sources(names, share_private=not options["share_private"])] * 2
    if world.changes_includes:
        edits += [lambda: sources(names, include=random.choice(["all", "alerts", "questions", "attention"]))] * 2
    world.configure(slug, **random.choice(edits)())
    world.counts["edits"] += 1


def let_every_brief_tell_all(world):
    """Each runs daily, follows every source and shares it. Sharing is a new decision only after it was off."""
    for slug, raw in world.briefs.items():
        is_stranded = world.record.replacement and raw["destination"] == f"slack:{world.record.replacement.name}"
        usual = {"paused": False, "archived": False, "schedule": "0 9 * * *"}
        usual |= {"destination": "slack:#daily"} if is_stranded else {}
        for is_shared in [False, True] if world.has_private else [False]:
            for name in world.channels:
                world.options[slug, name]["share_private"] = is_shared
            sources = _spelt(world, slug, world.sources, names_successor=world.has_private)
            world.configure(slug, sources=sources, **usual)
