"""What people do to the channels themselves: who is in them, whether they are private, and making them anew."""

from ledger.models import Bookmark
from tests.simulation.record import Replacement
from tests.simulation.stage import MEMBER_IDS


def set_readers(stage, name, members):
    """With None for members, the channel is public."""
    channel = stage.slack.channel(name)
    channel.is_private, channel.members = members is not None, sorted(members or ())
    stage.record.readers[channel.id].set(stage.time, members)
    stage.note(f"{name} is {'public' if members is None else f'private to {channel.members}'}")


def some_members(world):
    return {member for member in MEMBER_IDS.values() if world.random.random() < 0.6}


def change_readers(world):
    if world.has_private:
        name = world.random.choice(world.channels)
        turns_public = world.random.random() < (0.2 if name == "#two" else 0.7)
        set_readers(world, name, None if turns_public else some_members(world))
        world.counts["edits"] += 1


def replace(stage, name, *, is_deleted):
    """Archive or delete a channel, and give its name to a new one."""
    old = stage.slack.channel(name)
    if is_deleted:
        old.is_private, old.is_member = True, False  # Slack answers for a deleted one as for one that it hides
    else:
        old.is_archived = True
    stage.record.replacement = Replacement(name, old.id, stage.slack.add_channel(old.name).id, stage.time, is_deleted)


def make_anew(world):
    """Once in a world at most."""
    random, slack, name = world.random, world.slack, world.random.choice(world.channels)
    old = slack.channel(name)
    # A brief that has never found the earlier channel cannot know of it.
    is_known = Bookmark.objects.filter(source__remote_id=old.id).count() == len(world.briefs)
    if world.record.replacement or world.awaits_restore or not is_known or not old.is_member:
        return
    replace(world, name, is_deleted=(is_deleted := random.random() < 0.3))
    old.name += random.choice(["", "-old"])
    world.struck("channel deleted" if is_deleted else "channel archived", f"{name}, and made anew")
    if world.has_private and random.random() < 0.5:
        set_readers(world, name, some_members(world))
