"""Who may have which text, by the world's own record of the briefs' settings and the channels' members."""

from tests.simulation.record import Broken, quoted
from tests.simulation.stage import MEMBER_IDS


def posts(stage):
    """A request goes by the brief as it was at its sender's last commit, and by Slack as that process could see it."""
    for send in stage.record.sends:
        setups = stage.record.setups[send.slug].during(send.committed_at, send.at)
        setups = [one for one in setups if not one.archived and _went_to(stage, one.destination, send)]
        if not setups:
            raise Broken(f"Leaked: {send.key} went to {send.place} after its brief was archived or sent elsewhere.")
        for said in quoted(stage, send.words):
            if not any(said.source in setup.includes and _may_send(stage, setup, said, send) for setup in setups):
                raise Broken(f"Leaked: {send.key} took {said.token} of {said.source} to {send.place}.")


def page(stage, name, slug, path, text):
    """For a person who is no admin."""
    record, member_id = stage.record, MEMBER_IDS.get(name)
    for said in quoted(stage, text):
        readers = record.readers[said.place].during(said.readable_from, stage.time)
        if None in readers or _is_shared(record, slug, record.setups[slug].latest, said):
            continue
        setups = record.setups[slug].during(said.readable_from, stage.time)
        own = [one for one in setups if one.destination == member_id]
        was_shared_with_them = any(_is_shared(record, slug, one, said) for one in own)  # it is in their own messages
        if not (was_shared_with_them or (own and any(member_id in members for members in readers))):
            raise Broken(f"Shown: {path} gives {name} the text of {said.token}, from {said.source}.")


def _went_to(stage, destination, send):
    if send.place == "github":
        return "/" in destination
    channel = stage.slack.channel(send.place)
    return destination == (channel.dm_with or f"#{channel.name.removesuffix('-old')}")


def _may_send(stage, setup, said, send):
    record = stage.record
    if send.place == said.place or _is_shared(record, send.slug, setup, said):
        return True
    readers = record.readers[said.place].during(send.process_began, send.at)
    if any(members is None or setup.destination in members for members in readers):
        return True
    was_public = None in record.readers[said.place].during(said.readable_from, send.at)
    return was_public and record.was_shut(said, send.process_began, send.at)  # nothing could show that it had turned


def _is_shared(record, slug, setup, said):
    """Sharing by name stays with the channel that had the name, until it is given again."""
    if said.place in setup.shared:
        return True
    if said.source in setup.shared and (change := record.replacement) and change.new == said.place:
        return any(said.source not in one.shared for one in record.setups[slug].during(change.at, float("inf")))
    return said.source in setup.shared
