"""Gives briefs that have run once, on empty channels, two years of history. `scale.py` runs it.

Rows are multiplied in the database, and their ids are worked out from the day, so they lie in the order of time.
A brief's editions all have the text and the coverage of its last one.
"""

# ruff: noqa: E402
import json
from datetime import timedelta

import django

django.setup()

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.models import F

from briefs.compose import rows
from briefs.connectors import Connectors
from briefs.models import Brief, Edition, Post
from daybook.config import jobs
from ledger import clock
from ledger.bulk import time_parameter
from ledger.models import (
    MACHINE,
    Attempt,
    Bookmark,
    Copy,
    Effect,
    Entry,
    Event,
    Follow,
    Gap,
    Item,
    Membership,
    Read,
    Run,
    Source,
    Team,
)
from reconciliation import reviews
from reconciliation.models import Review
from tests.benchmarks import effects

DAYS, ITEMS_A_DAY, DAYS_WITH_TEXT = 730, 7, 90
LAST, STEP = DAYS - 1, 10_000  # more ids than any table needs for a day
TEXT = "the deploy of the api is failing after we merged a fix for the login cache, please check the logs"
EACH_EDITION, EDITION_ID = "day d, ledger_job b", f"d.n * {STEP} + b.id"


def sql(statement, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)


def insert(model, tables, **columns):
    """The columns are SQL. Those left out get their defaults."""
    for field in model._meta.local_concrete_fields:
        if field.column not in columns and not field.null:
            default = field.db_default if field.has_db_default() else field.get_default()
            columns[field.column] = f"'{default}'" if isinstance(default, str | dict | list) else str(default)
    names, values = ", ".join(f'"{name}"' for name in columns), ", ".join(columns.values())
    order = columns[model._meta.pk.column]
    sql(f"INSERT INTO {model._meta.db_table} ({names}) SELECT {values} FROM {tables} ORDER BY {order}")


def scratch(name, columns, values):
    kinds = {"time": models.DateTimeField().db_type(connection), "json": models.JSONField().db_type(connection)}
    sql(f"CREATE TEMPORARY TABLE {name} ({columns.format(**kinds)})")
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(values[0]))})", values)


def calendar(slots):
    days = [(n, time_parameter(slot), f"{slot:%Y%m%dT%H%M%SZ}") for n, slot in enumerate(slots)]
    scratch("day", "n integer PRIMARY KEY, at {time}, stamp text", days)
    moments = [slot - timedelta(hours=3 * (ITEMS_A_DAY - k)) for slot in slots for k in range(ITEMS_A_DAY)]
    times = [(n, time_parameter(at), f"{at.timestamp():.6f}") for n, at in enumerate(moments)]
    scratch("moment", "n integer PRIMARY KEY, at {time}, ts text", times)


def sources(start):
    is_old = f"m.n < {(DAYS - DAYS_WITH_TEXT + 1) * ITEMS_A_DAY}"
    insert(
        Item,
        "moment m, ledger_source s",
        id=f"m.n * {STEP} + s.id",
        source_id="s.id",
        remote_id="m.ts",
        at="m.at",
        text=f"CASE WHEN {is_old} THEN '' ELSE '{TEXT}' END",
        is_erased=is_old,
        data="""'{"user": "U0000000001"}'""",
        fingerprint="'c4d584198450215a4cb20d4e'",
        change="m.n + 1",
    )
    times = dict.fromkeys(["since", "until", "started_at", "finished_at"], "d.at")
    recent = f"day d, ledger_source s WHERE d.n > {DAYS - DAYS_WITH_TEXT}"
    insert(Read, recent, id=f"d.n * {STEP} + s.id", source_id="s.id", purpose="'forward'", **times)
    Source.objects.update(floor=start, changes=DAYS * ITEMS_A_DAY)
    Bookmark.objects.update(start=start, seen_change=DAYS * ITEMS_A_DAY)
    Follow.objects.update(start=start)
    Brief.objects.update(created_at=start)


def patterns():
    found, slack = [], Connectors()["slack"]
    for edition in Edition.objects.select_related("brief"):
        text = [rows.Row("title", [rows.Span(edition.brief.title)]), rows.Row("heading", [rows.Span("Flagged")])]
        for span in edition.coverage:
            spans = [rows.Span(f"{span['source']}, person1: "), rows.Span(TEXT, "https://sandbox.slack.example/")]
            text.append(rows.Row("line", spans, (LAST * STEP + span["bookmark"]) * 2))
        stored = edition.coverage, edition.bookmarks_after, rows.dump(text), slack.payload(text, [], "key")
        found.append((edition.brief_id, len(edition.coverage), *map(json.dumps, stored)))
    columns = "id integer PRIMARY KEY, lines integer, coverage {json}, marks {json}, told {json}, payload {json}"
    scratch("pattern", columns, found)


def editions():
    own = {"id": EDITION_ID, "job_id": "b.id"}
    joined = f"{EACH_EDITION}, briefs_brief f, pattern p WHERE f.job_ptr_id = b.id AND p.id = b.id"
    insert(Run, EACH_EDITION, **own, state="'done'", slot="d.at", created_at="d.at", started_at="d.at")
    made = {"created_at": "d.at", "rules": "f.rules", "coverage": "p.coverage", "bookmarks_after": "p.marks"}
    insert(Edition, joined, id=EDITION_ID, brief_id="b.id", **made, run_id=EDITION_ID, state="'confirmed'")
    post = {
        "key": "b.slug || '/' || d.stamp || '/post'",
        "target": "f.target",
        "address": "f.address",
    }
    text = {"payload": "p.payload", "entry_count": "p.lines"}
    copy = {"remote_id": "d.stamp", "link": "'https://sandbox.slack.example/' || d.stamp"}
    proof = {"state": "'confirmed'", "evidence": "'response'", "confirmed_at": "d.at"}
    insert(Effect, joined, **own, **post, **text, **copy, **proof)
    insert(Post, joined, effect_ptr_id=EDITION_ID, edition_id=EDITION_ID, part="'post'", rows="p.told")
    times = dict.fromkeys(["started_at", "deadline", "finished_at"], "d.at")
    insert(Attempt, EACH_EDITION, id=EDITION_ID, effect_id=EDITION_ID, outcome="'succeeded'", **times)
    insert(Copy, EACH_EDITION, id=EDITION_ID, effect_id=EDITION_ID, seen_at="d.at", **copy)


def entries():
    """Each day, each bookmark reports one item and skips another."""
    edition = f"d.n * {STEP} + k.job_id"
    insert(
        Entry,
        "day d, ledger_bookmark k, (SELECT 0 AS n UNION SELECT 1) skip",
        id=f"(d.n * {STEP} + k.id) * 2 + skip.n",
        bookmark_id="k.id",
        item_id=f"(d.n * {ITEMS_A_DAY} + skip.n) * {STEP} + k.source_id",
        run_id=edition,
        effect_id=f"CASE skip.n WHEN 0 THEN {edition} END",
        state="CASE skip.n WHEN 0 THEN 'reported' ELSE 'skipped' END",
        finding="CASE skip.n WHEN 0 THEN 'earns a line' ELSE '' END",
        reason="CASE skip.n WHEN 0 THEN 'it has a watch word' ELSE 'it has been answered' END",
        created_at="d.at",
        since="d.at",
    )


def events(place, tables, subject, action, subject_id=EDITION_ID, owner="b.id", **columns):
    """Each kind of event has its place among a day's ids."""
    columns = {"actor": "'Daybook'", "door": "'worker'", "job_id": "b.id"} | columns
    about = {"subject_type": f"'{subject}'", "subject_id": subject_id, "action": f"'{action}'"}
    insert(Event, tables, id=f"d.n * {STEP} + {place * 1000} + {owner}", at="d.at", **about, **columns)


def audit_trail(start, member):
    events(0, EACH_EDITION, "edition", "frozen")
    events(1, EACH_EDITION, "effect", "confirmed", reason="'the destination answered with its id'")
    detail = f"'{json.dumps({'count': ITEMS_A_DAY, 'before': start.isoformat()})}'"
    aged = f"day d, ledger_source s WHERE d.n >= {DAYS_WITH_TEXT}"
    events(2, aged, "source", "text_erased", "s.id", "s.id", job_id="NULL", detail=detail)

    # Every 20 days, each brief has a gap that a person closes.
    first = "(SELECT MIN(id) FROM ledger_bookmark WHERE job_id = b.id)"
    gaps = f"{EACH_EDITION}, ledger_bookmark k WHERE k.id = {first} AND (d.n + b.id) % 20 = 0"
    closed = {"opened_at": "d.at", "closed_at": "d.at", "closed_by_id": str(member.pk), "reason": "'Nothing there.'"}
    closed |= {"id": EDITION_ID, "cause": "'Slack did not answer'"}
    span = {"job_id": "b.id", "follow_id": "k.follow_id", "bookmark_id": "k.id", "start": "d.at", "end": "d.at"}
    insert(Gap, gaps, **closed, **span, kind="'unreadable'", state="'written_off'")
    about = {"job_id": "b.id", "gap_id": EDITION_ID, "subject": f"'gap ' || ({EDITION_ID})"}
    insert(Review, gaps, **closed, **about, kind="'coverage_gap'", resolution="'unrecoverable'")
    person = {"actor": f"'{member}'", "door": "'web'", "user_id": str(member.pk)}
    events(3, gaps, "review", "opened")
    events(4, gaps, "gap", "written_off", **person)
    events(5, gaps, "review", "unrecoverable", **person)


def people():
    """The member is in half of the teams, and the newcomer in one that has a single small brief."""
    User.objects.create_superuser("admin")
    member, teams = User.objects.create_user("member"), list(Team.objects.order_by("pk"))
    Membership.objects.bulk_create(Membership(user=member, team=team) for team in teams[::2])
    Membership.objects.create(user=User.objects.create_user("newcomer"), team=teams[-1])
    for n in range(100):
        Membership.objects.create(user=User.objects.create_user(f"person{n}"), team=teams[n % len(teams)])
    return member


def open_troubles(slot):
    """Five uncertain posts, and five sources that nobody can read. Nothing about them is due for a month."""
    later = clock.now() + timedelta(days=30)
    for effect in Effect.objects.filter(pk__in=[LAST * STEP + n for n in range(1, 100, 20)]):
        effect.copies.all().delete()
        effect.attempts.update(outcome=Attempt.Outcome.UNKNOWN)
        effect.entries.update(state=Entry.State.HELD, pin=F("since"))
        Effect.objects.filter(pk=effect.pk).update(state="uncertain", evidence="", remote_id="", link="", due_at=later)
        Edition.objects.filter(pk=effect.post.edition_id).update(state="uncertain")
        reviews.open_for_effect(Review.Kind.UNCERTAIN, effect, "Slack did not answer")
    unreadable = Source.objects.filter(name__in=[f"#channel{n}" for n in range(20, 200, 40)])
    for mark in Bookmark.objects.filter(source__in=unreadable):
        span = {"start": slot, "end": slot, "opened_at": slot, "cause": f"Daybook is not in {mark.source}"}
        reviews.open_for_gap(
            Gap.objects.create(job=mark.job, follow=mark.follow, bookmark=mark, kind=Gap.Kind.UNREADABLE, **span)
        )


def beyond_slack():
    """Each open pull request gets 80 that were closed before it, and a job gets a million effects."""
    pulls = "ledger_item i, copies c, ledger_source s WHERE s.id = i.source_id AND s.kind = 'github'"
    same = {name: f"i.{name}" for name in ("source_id", "text", "data", "fingerprint")}
    closed = {"id": f"{DAYS * ITEMS_A_DAY * STEP} + i.id % {STEP} + (c.n + 1) * {STEP}", "at": "c.at", "change": "0"}
    with transaction.atomic():
        days = [(n, time_parameter(clock.now() - timedelta(days=n + 1))) for n in range(80)]
        scratch("copies", "n integer, at {time}", days)
        insert(Item, pulls, **same, **closed, remote_id="i.remote_id || '-' || c.n")
        for statement in connection.ops.sequence_reset_sql(no_style(), [Item]):
            sql(statement)
    job = jobs.save(jobs.JobSpec(slug="invoices", team="team0"), MACHINE)
    effects.mail(job.slug, "earlier", 20)
    effects.fill(job, 1_000_000)
    effects.mail(job.slug, "orders", 20)
    if connection.vendor == "postgresql":
        sql("VACUUM ANALYZE")


def main():
    call_command("migrate", verbosity=0)  # the job made only its own tables
    slot = Run.objects.earliest("slot").slot
    slots = [slot - timedelta(days=LAST - n) for n in range(DAYS)]
    start, is_postgres = slots[0] - timedelta(days=1), connection.vendor == "postgresql"
    # Checking each foreign key as it comes would take most of the time.
    sql("SET session_replication_role = replica" if is_postgres else "PRAGMA foreign_keys = OFF")
    sql("SET work_mem = '256MB'" if is_postgres else "PRAGMA cache_size = -1000000")
    with transaction.atomic():
        calendar(slots)
        patterns()
        for model in (Event, Copy, Attempt, Post, Effect, Edition, Run, Read):
            sql(f"DELETE FROM {model._meta.db_table}")
        member = people()
        sources(start)
        editions()
        entries()
        audit_trail(start, member)
        for statement in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
            sql(statement)
        open_troubles(slot)
    if is_postgres:
        sql("VACUUM ANALYZE")  # as its autovacuum would have


if __name__ == "__main__":
    main()
