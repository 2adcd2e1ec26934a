"""One mailer on Daybook or on DBOS, and the loop that kills it. It runs in the environment of either.

    killed_mailer.py ENGINE FOLDER SMTP_PORT KILLS SEED

Each night has ten orders. A process first finishes the night before, and then begins its own, in which it is killed.
Processes are forked, which saves each the imports. The number of nights is printed at the end.
"""

import multiprocessing
import random
import signal
import smtplib
import statistics
import sys
import time
from importlib import import_module

ORDERS = 10
DOUBT_AFTER = 5
CALM_NIGHTS = 5  # they are left to finish, to learn how long a night takes


def key_of(night, order):
    return f"invoice/{night}/{order}"


def mail(port, key):
    with smtplib.SMTP("127.0.0.1", port, local_hostname="localhost") as server:
        server.sendmail("billing@example.com", "customer@example.com", f"Subject: {key}\r\n\r\nPlease pay.")


def on_daybook(folder, port):
    import daybook

    def mail_night(night):
        with daybook.run("invoices") as run, run.source(f"orders-{night}", start=0) as orders:
            for order in range(orders.bookmark + 1, ORDERS + 1):
                orders.effect(key_of(night, order), lambda key: mail(port, key), doubt_after=DOUBT_AFTER)
                orders.advance(order)

    return mail_night


def on_dbos(folder, port):
    from dbos import DBOS, SetWorkflowID

    DBOS(config={"name": "invoices", "system_database_url": f"sqlite:///{folder}/dbos.sqlite", "log_level": "ERROR"})

    @DBOS.step()
    def send(key):
        mail(port, key)

    @DBOS.workflow()
    def invoices(night):
        for order in range(1, ORDERS + 1):
            send(key_of(night, order))

    def mail_night(night):
        if DBOS.get_workflow_status(f"night-{night}"):  # DBOS has resumed it by itself
            DBOS.retrieve_workflow(f"night-{night}").get_result(polling_interval_sec=0.05)
        else:
            with SetWorkflowID(f"night-{night}"):
                invoices(night)

    DBOS.launch()
    return mail_night


def live(start, nights, pipe):
    mail_night = start()
    mail_night(nights[0])
    pipe.send("the night before is finished")
    mail_night(nights[-1])
    pipe.send("this night is finished")
    signal.pause()


def spend(start, nights, kill_after=None):
    """Seconds that the last night took, or None if the process was killed before its end."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=live, args=(start, nights, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        began = time.monotonic()
        ours.poll(kill_after)
        seconds = time.monotonic() - began
    finally:
        process.kill()
        process.join()
    if process.exitcode != -signal.SIGKILL:
        sys.exit("The mailer failed by itself.")
    try:
        ours.recv()
    except EOFError:
        return None
    return seconds


def main(engine, folder, port, kills, seed):
    if engine == "daybook":
        import_module("daybook.jobs.local").set_up_django()
    import_module({"daybook": "daybook.jobs.operations", "dbos": "dbos"}[engine])

    def start():
        return {"daybook": on_daybook, "dbos": on_dbos}[engine](folder, int(port))

    usual = statistics.median(spend(start, [night - 1, night]) for night in range(1, CALM_NIGHTS + 1))
    night, left, chance = CALM_NIGHTS, int(kills), random.Random(int(seed))
    while left:
        night += 1
        left -= spend(start, [night - 1, night], chance.uniform(0, usual)) is None
    spend(start, [night])
    print(night + 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
