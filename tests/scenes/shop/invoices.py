"""usage: invoices.py CLERKS THINK_SECONDS. Each clerk asks rq for an invoice and waits for it."""
import os
import sys
import threading
import time
import uuid
from urllib.request import urlopen

import redis
import rq

store = redis.Redis("127.0.0.1")


def render(key):
    with urlopen("http://127.0.0.1:9001") as answer:
        store.rpush(key, answer.read())


def clerk(think):
    queue = rq.Queue(connection=store)
    while True:
        start, key = time.monotonic(), uuid.uuid4().hex
        queue.enqueue("invoices.render", key)
        store.blpop(key)
        os.write(1, f"invoice 200 {(time.monotonic() - start) * 1000:.0f}\n".encode())
        time.sleep(think)


if __name__ == "__main__":
    for _ in range(int(sys.argv[1])):
        threading.Thread(target=clerk, args=(float(sys.argv[2]),)).start()
