#!/usr/bin/python3
"""usage: batch.py JOB [NUMBER...]. The shop's background jobs."""
import multiprocessing
import os
import random
import sys
import threading
import time
from urllib.request import urlopen


def report(what, start):
    os.write(1, f"{what} {(time.monotonic() - start) * 1000:.0f}\n".encode())


def price(products):
    start = time.monotonic()
    sum(i * 119 // 100 for i in range(products))
    report(f"price-{products}", start)


def reprice(*brands):
    """Rounds of one task for each brand, which has that many products."""
    with multiprocessing.Pool(len(brands)) as pool:
        while True:
            pool.map(price, brands, 1)


def deliver():
    while True:
        start = time.monotonic()
        for attempt in range(5):
            try:
                urlopen("http://127.0.0.1:9001").close()
                break
            except OSError:
                time.sleep(0.1 * 2 ** attempt * random.uniform(0.8, 1.2))
        report("deliver", start)


def settle(threads):
    """Sends orders to the payment service, with exponential backoff."""
    for _ in range(threads):
        threading.Thread(target=deliver).start()


{"reprice": reprice, "settle": settle}[sys.argv[1]](*map(int, sys.argv[2:]))
