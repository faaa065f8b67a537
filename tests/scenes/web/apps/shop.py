"""Serves /ROUTE/NUMBER over WSGI."""
import functools
import json
import logging.handlers
import mmap
import random
import socket
import sqlite3
import threading
import time

token_lock, stock_lock, cart_lock = threading.Lock(), threading.Lock(), threading.Lock()


def query(ms):
    with socket.socket() as backend:
        backend.connect(("127.0.0.1", 9000))
        backend.sendall(b"GET /%d HTTP/1.0\r\n\r\n" % ms)
        backend.recv(4096)


def render(ms):
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        json.dumps([{"id": n} for n in range(100)])


def resolve(ms):
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.settimeout(1)
        while True:
            resolver.sendto(b"db", ("127.0.0.1", 5353))
            try:
                resolver.recv(512)
                return query(ms)
            except TimeoutError:
                continue


def price(row):
    shop = sqlite3.connect("/tmp/shop.db", timeout=30)
    shop.execute("select price from prices where rowid = ?", (row,)).fetchall()
    shop.close()


@functools.cache
def logger():
    log = logging.getLogger("shop")
    log.propagate = False
    log.addHandler(logging.handlers.SysLogHandler("/tmp/syslog"))
    return log


def logged(ms):
    query(ms)
    logger().warning("deprecated endpoint")


def search(lookups):
    with open("/var/tmp/catalogue", "rb") as file:
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as index:
            index.madvise(mmap.MADV_RANDOM)
            sum(index[random.randrange(len(index))] for _ in range(lookups))


def authorized(ms):
    with token_lock:
        pass
    query(ms)


def refresh(ms):
    """Starts the thread that renews the access token."""
    def renew():
        with open("/proc/thread-self/comm", "w") as comm:
            comm.write("token-refresh")
        while True:
            with token_lock:
                query(ms)
            time.sleep(0.5)

    threading.Thread(target=renew).start()


def checkout(ms):
    with cart_lock, stock_lock:
        pass
    query(ms)


def restock(ms):
    with stock_lock:
        query(ms)
        with cart_lock:
            pass


def application(environ, start_response):
    _, route, number = environ["PATH_INFO"].split("/")
    globals()[route](int(number))
    start_response("200 OK", [("Content-Length", "3")])
    return [b"ok\n"]
