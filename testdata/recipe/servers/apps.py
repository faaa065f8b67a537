"""Small applications with one planted fault each: apps.py NAME [ARGUMENT]."""
import itertools
import os
import socket
import sqlite3
import sys
import threading
import time
from typing import Callable


def repeat(*tasks: Callable[[], None]) -> None:
    def forever(task: Callable[[], None]) -> None:
        print(task.__name__, threading.get_native_id(), flush=True)
        while True:
            task()

    for task in tasks:
        threading.Thread(target=forever, args=(task,)).start()


def backend() -> None:
    """/api/slow takes 150 ms; /api/rare takes 300 ms once in 40 requests."""
    listener = socket.create_server(("127.0.0.1", 8000))
    serial = itertools.count(1)

    def serve() -> None:
        with listener.accept()[0] as client:
            request = client.recv(4096)
            if b"/slow" in request:
                time.sleep(0.15)
            elif b"/rare" in request and next(serial) % 40 == 0:
                time.sleep(0.3)
            if request:
                client.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok")

    repeat(*[serve] * 4)


def cache() -> None:
    """One thread refreshes a cache under the lock that four readers need."""
    lock = threading.Lock()

    def refresh() -> None:
        with lock:
            time.sleep(0.2)
        time.sleep(0.05)

    def look_up() -> None:
        with lock:
            pass
        time.sleep(0.02)

    repeat(refresh, *[look_up] * 4)


def deadlock() -> None:
    """Two threads take two locks in opposite orders, a second after the recording begins."""
    accounts, audit, trouble = threading.Lock(), threading.Lock(), threading.Event()

    def transfer() -> None:
        with accounts:
            time.sleep(0.2 if trouble.is_set() else 0.001)
            with audit:
                pass
        time.sleep(0.03)

    def review() -> None:
        first, second = (audit, accounts) if trouble.is_set() else (accounts, audit)
        with first:
            time.sleep(0.2 if trouble.is_set() else 0.001)
            with second:
                pass
        time.sleep(0.03)

    repeat(transfer, review)
    with open("/tmp/started") as started:
        started.read()
    time.sleep(1)
    trouble.set()


def migrate(path: str) -> None:
    """Keeps SQLite's write lock for 600 ms at a time."""
    database = sqlite3.connect(path, isolation_level=None, timeout=60)
    while True:
        database.execute("begin immediate")
        database.execute("insert into t values (0)")
        time.sleep(0.6)
        database.execute("commit")
        time.sleep(0.15)


def grow() -> None:
    """Once the recording begins, keeps all that it allocates."""
    with open("/tmp/started") as started:
        started.read()
    kept = []
    while True:
        kept.append(b"x" * 200_000)
        time.sleep(0.01)


def pool() -> None:
    """A healthy pool: workers wait for a job, and one comes every 100 ms."""
    import queue
    jobs: "queue.Queue[int]" = queue.Queue()

    def work() -> None:
        sum(range(jobs.get()))

    def submit() -> None:
        jobs.put(2000)
        time.sleep(0.1)

    repeat(submit, *[work] * 6)


def checkpoint(path: str) -> None:
    """Computes, but from the sixth second to the eighth only syncs a file."""
    start = time.monotonic()
    with open(path, "wb", buffering=0) as state:
        while True:
            sum(range(20_000))
            while 6 < time.monotonic() - start < 8:
                state.write(b"x" * 100_000)
                os.fsync(state.fileno())


def chatty() -> None:
    """Four threads log to standard output, which something drains slowly."""
    import logging
    logging.basicConfig(stream=sys.stdout, level=logging.INFO)

    def handle() -> None:
        logging.info("x" * 2000)
        time.sleep(0.002)

    repeat(*[handle] * 4)


def trickle() -> None:
    while os.read(0, 4096):
        time.sleep(0.05)


def few_connections() -> None:
    """Four workers share one connection to the slow backend."""
    import queue
    import urllib.request
    slots: "queue.Queue[int]" = queue.Queue()
    slots.put(0)

    def handle() -> None:
        slots.get()
        urllib.request.urlopen("http://127.0.0.1:8000/api/slow").read()
        slots.put(0)
        time.sleep(0.01)

    repeat(*[handle] * 4)


def process_pool() -> None:
    """A healthy pool of processes, which queue on one lock to read their next job."""
    import multiprocessing
    with multiprocessing.Pool(4) as workers:
        while True:
            workers.apply(sum, [range(2000)])
            time.sleep(0.1)


def process_lock() -> None:
    """One process keeps a shared lock for 300 ms at a time; two others need it briefly."""
    import multiprocessing
    lock = multiprocessing.Lock()
    keep = 0.3 if os.fork() == 0 else 0
    if not keep:
        os.fork()
    while True:
        with lock:
            time.sleep(keep)
        time.sleep(0.05)


def blocking_loop() -> None:
    """An asyncio server, in which every twentieth request blocks the loop for 400 ms."""
    import asyncio
    numbers = itertools.count()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while await reader.readuntil(b"\r\n\r\n"):
            if next(numbers) % 20 == 19:
                time.sleep(0.4)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    async def listen() -> None:
        await (await asyncio.start_server(serve, "127.0.0.1", 8001)).serve_forever()

    asyncio.run(listen())


globals()[sys.argv[1]](*sys.argv[2:])
