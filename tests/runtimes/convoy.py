"""
As convoy.c. With "gil" the refresher computes, and with "sqlite" it keeps a transaction open
against other processes. With "ring", every thread is a refresher. With "burst", an idle pool gets
several jobs at once.
"""
import contextlib
import multiprocessing
import queue
import sqlite3
import sys
import tempfile
import threading
import time

MODE, WORKERS, ROUNDS, HOLD, PAUSE = sys.argv[1], 3, 10, 0.05, 0.015
lock, jobs, done, waits = threading.Lock(), queue.Queue(), threading.Event(), []
if MODE == "sqlite":
    processes = multiprocessing.get_context("fork")
    done, totals = processes.Event(), processes.SimpleQueue()


def rename(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


@contextlib.contextmanager
def transaction():
    with contextlib.closing(sqlite3.connect(database.name, isolation_level=None)) as connection:
        connection.execute("begin immediate")
        yield
        connection.execute("rollback")


def access(hold):
    start = time.monotonic_ns()
    with transaction() if "sqlite" in MODE else lock:
        waits.append(time.monotonic_ns() - start)
        if hold:
            time.sleep(hold)


def worker():
    rename("worker")
    while MODE == "idle":
        jobs.get()
    while not done.is_set():
        if MODE != "gil":
            access(0)
        start = time.monotonic_ns()
        time.sleep(PAUSE / 2)
        if MODE == "gil":
            waits.append(time.monotonic_ns() - start - int(PAUSE / 2 * 1e9))


def refresher():
    rename("refresher")
    for _ in range(ROUNDS):
        if MODE == "gil":
            end = time.monotonic() + HOLD
            while time.monotonic() < end:
                pass
        elif MODE == "idle":
            jobs.put(None)
            time.sleep(HOLD)
        else:
            access(HOLD)
        time.sleep(PAUSE)
    done.set()


def run_threads():
    workers = [threading.Thread(target=worker, daemon=True) for _ in range(WORKERS)]
    for thread in workers:
        thread.start()
    refresher()
    for thread in workers if MODE != "idle" else []:
        thread.join()


def run_processes():
    def work():
        worker()
        totals.put(sum(waits))

    for _ in range(WORKERS):
        processes.Process(target=work).start()
    refresher()
    waits.extend(totals.get() for _ in range(WORKERS))


def run_ring():
    def hold_often():
        rename("refresher")
        for _ in range(3 * ROUNDS):
            access(HOLD / 10)

    threads = [threading.Thread(target=hold_often) for _ in range(WORKERS + 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def run_bursts():
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(WORKERS) as pool:
        for _ in range(2 * ROUNDS):
            list(pool.map(time.sleep, [0.004, 0.002, 0.001, 0.003] * 2))
            time.sleep(2 * PAUSE)


def run_tasks():
    import asyncio

    async def task(shared, hold):
        for _ in range(ROUNDS):
            start = time.monotonic_ns()
            async with shared:
                waits.append(time.monotonic_ns() - start)
                await asyncio.sleep(hold)

    async def main():
        shared = asyncio.Lock()
        await asyncio.gather(task(shared, HOLD), *(task(shared, 0) for _ in range(WORKERS)))
    asyncio.run(main())


with tempfile.NamedTemporaryFile() as database:
    {"asyncio": run_tasks, "sqlite": run_processes, "ring": run_ring,
     "burst": run_bursts}.get(MODE, run_threads)()
print(sum(waits))
