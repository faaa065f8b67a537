"""The kit's own clients and backends.

usage: actors.py NAME ROLE [ARGUMENT]...

NAME becomes the process's comm. An address is a port on loopback or the path of a Unix socket.
"""
import gc
import os
import random
import socket
import sys
import threading
import time


def endpoint(address):
    if address.isdigit():
        return socket.socket(), ("127.0.0.1", int(address))
    return socket.socket(socket.AF_UNIX), address


def connect(address):
    sock, where = endpoint(address)
    sock.connect(where)
    return sock


def listen(address):
    sock, where = endpoint(address)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    os.umask(0)
    sock.bind(where)
    sock.listen(128)
    return sock


def spawn(function, *args):
    threading.Thread(target=function, args=args).start()


def answer(conn, delay, status="200 OK"):
    with conn:
        try:
            if conn.recv(4096):
                time.sleep(float(delay) * random.uniform(0.8, 1.2))
                conn.sendall(f"HTTP/1.0 {status}\r\nContent-Length: 3\r\n\r\nok\n".encode())
        except ConnectionError:
            pass


def web(address, delay, status="200 OK"):
    """An HTTP server with a thread for each request."""
    server = listen(address)
    while True:
        spawn(answer, server.accept()[0], delay, status)


def prefork(address, delay, workers):
    """An HTTP server with a fixed number of processes."""
    server = listen(address)
    for _ in range(int(workers)):
        if not os.fork():
            while True:
                answer(server.accept()[0], delay)
    os.wait()


def inventory(address, objects):
    """An HTTP server with a large heap, which it collects in full every second."""
    gc.disable()
    heap = [[[n]] for n in range(int(objects))]
    spawn(web, address, 0.002)
    while True:
        time.sleep(1)
        start = time.monotonic()
        gc.collect()
        print(f"collected {len(heap)} in {time.monotonic() - start:.2f} s", flush=True)


def silent(host, port):
    """A UDP server that never answers."""
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.bind((host, int(port)))
    while True:
        sock.recv(4096)


def drive(users, think, request):
    """Calls request from each user's thread, and prints the latencies of each second."""
    latencies = []

    def user():
        while True:
            time.sleep(float(think) * random.uniform(0.5, 1.5))
            start = time.monotonic()
            request()
            latencies.append((time.monotonic() - start) * 1000)

    for _ in range(int(users)):
        spawn(user)
    while True:
        time.sleep(1)
        done, latencies = sorted(latencies), []
        spread = f" median {done[len(done) // 2]:.0f} max {done[-1]:.0f} ms" if done else ""
        print(f"{sys.argv[1]}: {len(done)} done{spread}", flush=True)


def get(users, think, address, path="/"):
    """HTTP clients with a connection for each request."""
    def request():
        with connect(address) as sock:
            sock.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            reply = sock.makefile("rb").read()
        if b" 200 " not in reply[:16]:
            print("failed:", reply[:40], flush=True)
    drive(users, think, request)


def linger(users, address):
    """HTTP clients that keep an idle connection until the server closes it."""
    def request():
        with connect(address) as sock:
            sock.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            sock.makefile("rb").read()
    drive(users, 0.2, request)


def ask(users, think, address, line):
    """Clients of a line protocol, each with a lasting connection."""
    own = threading.local()

    def request():
        if not hasattr(own, "sock"):
            own.sock = connect(address)
        own.sock.sendall(line.encode() + b"\r\n")
        if not own.sock.recv(4096):
            raise ConnectionError("the server hung up")
    drive(users, think, request)


def resolve(users, think, name):
    """Look-ups through the C library's resolver."""
    drive(users, think, lambda: socket.getaddrinfo(name, 80, socket.AF_INET))


def audit(users, think):
    """Workers that write a record to syslog for each request."""
    sock = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    sock.connect("/dev/log")
    drive(users, think, lambda: sock.send(b"<14>audit: " + b"field=value " * 80))


def drain(rate, address=None):
    """Reads bytes at a rate, from standard input or from one connection."""
    source = sys.stdin
    if address:
        server = listen(address)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        source = server.accept()[0]
    while chunk := os.read(source.fileno(), max(4096, int(rate) // 20)):
        time.sleep(len(chunk) / int(rate))


if __name__ == "__main__":
    with open("/proc/self/comm", "w") as comm:
        comm.write(sys.argv[1])
    roles = web, prefork, inventory, silent, get, linger, ask, resolve, audit, drain
    {role.__name__: role for role in roles}[sys.argv[2]](*sys.argv[3:])
