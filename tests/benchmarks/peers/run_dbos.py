"""Times steps of DBOS that do nothing: `run_dbos.py DATABASE_URL STEPS WORKERS`. It runs in its own environment."""

import multiprocessing
import sys
import time

from dbos import DBOS

context = multiprocessing.get_context("fork")


@DBOS.step()
def send(key):
    return key


@DBOS.workflow()
def mail(count):
    for order in range(count):
        send(f"orders/{order}")


def work(url, number, count, barrier):
    """Each worker is an executor of its own, so that none resumes another's workflow."""
    DBOS(config={"name": "bench", "system_database_url": url, "executor_id": f"w{number}", "log_level": "ERROR"})
    DBOS.launch()
    mail(20)
    barrier.wait()
    mail(count)
    barrier.wait()
    DBOS.destroy()


def measure(what, url, count, workers):
    """Launching is left out of the time."""
    barrier = context.Barrier(workers + 1, timeout=1800)
    processes = [context.Process(target=work, args=(url, n, count // workers, barrier)) for n in range(workers)]
    for process in processes:
        process.start()
    barrier.wait()
    began = time.perf_counter()
    barrier.wait()
    each = (time.perf_counter() - began) / count
    print(f"{what:<44}{each * 1000:7.3f} ms{'':17}{1 / each:8,.0f} a second", flush=True)
    for process in processes:
        process.join()


if __name__ == "__main__":
    url, count, workers = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    measure("a DBOS step", url, count, 1)
    if workers:
        measure(f"{workers} DBOS workers", url, count, workers)
