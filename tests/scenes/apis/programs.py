"""The kit's Python services, jobs and clients. usage: programs.py FUNCTION [NUMBER | TEXT]...

Each takes its function's name as its comm, and imports its own framework to start quickly.
"""
import os
import socket
import sys
import threading
import time

HOST = "127.0.0.1"


def get(port, path):
    with socket.create_connection((HOST, port)) as peer:
        peer.sendall(f"GET {path} HTTP/1.0\r\nHost: api\r\n\r\n".encode())
        return peer.makefile("rb").read()


def report(what, start):
    os.write(1, f"{what} {(time.monotonic() - start) * 1000:.0f} ms\n".encode())


def users(count, port, path, think_ms):
    """Closed-loop clients, a thread each."""
    def user():
        while True:
            start = time.monotonic()
            report(f"{path} {get(port, path)[9:12].decode()}", start)
            time.sleep(think_ms / 1000)

    for _ in range(count):
        threading.Thread(target=user).start()
        time.sleep(think_ms / 1000 / count)


def serve_cherrypy(**routes):
    import cherrypy
    root = type("Root", (), {name: staticmethod(cherrypy.expose(handler))
                             for name, handler in routes.items()})
    cherrypy.quickstart(root(), config={"global": {
        "server.socket_port": 8000, "server.thread_pool": 12, "server.socket_queue_size": 64,
        "environment": "production"}})


def orders(pool_size):
    import sqlalchemy
    engine = sqlalchemy.create_engine(f"postgresql+psycopg2://postgres@{HOST}/postgres",
                                      pool_size=pool_size, max_overflow=0)

    def execute(statement):
        with engine.begin() as connection:
            connection.exec_driver_sql(statement)
        return "ok"

    execute("create table stock as select 1 id, 0 sold")
    serve_cherrypy(history=lambda: execute("select pg_sleep(0.25)"),
                   buy=lambda: execute("update stock set sold = sold + 1 where id = 1"))


def reconcile():
    import psycopg2
    connection = psycopg2.connect(host=HOST, user="postgres")
    while True:
        with connection, connection.cursor() as cursor:
            cursor.execute("select * from stock for update")
            get(9000, "/1300")
        time.sleep(0.3)


def accounts():
    import logging
    collector_socket = socket.socket(socket.AF_UNIX)
    collector_socket.connect("/tmp/collector")
    log = logging.getLogger("trace")
    log.addHandler(logging.StreamHandler(collector_socket.makefile("w")))
    serve_cherrypy(login=lambda: log.warning("span " * 3000))


def drain(source, size, pause_ms):
    while source.read(size):
        time.sleep(pause_ms / 1000)


def collector(pause_ms):
    server = socket.create_server("/tmp/collector", family=socket.AF_UNIX)
    drain(server.accept()[0].makefile("rb"), 16384, pause_ms)


def shipper(pause_ms):
    drain(sys.stdin.buffer, 4096, pause_ms)


def recommend():
    import gc
    graph = [[[] for _ in range(10)] for _ in range(250000)]

    def janitor():
        while True:
            time.sleep(0.5)
            start = time.monotonic()
            gc.collect()
            report("gc", start)

    threading.Thread(target=janitor).start()
    serve_cherrypy(similar=lambda: str(graph[7]))


def profiles():
    import asyncio
    from aiohttp import ClientSession, web

    async def client(app):
        async with ClientSession() as app["client"]:
            yield

    async def call(request):
        async with app["client"].get(f"http://{HOST}:9000/{request.query_string}") as answer:
            return web.Response(body=await answer.read())

    async def avatar(_):
        return web.Response(body=get(9000, "/900"))

    async def me(_):
        await asyncio.sleep(0.002)
        return web.Response(text="ok")

    app = web.Application()
    app.cleanup_ctx.append(client)
    app.add_routes(web.get("/" + handler.__name__, handler) for handler in (call, avatar, me))
    web.run_app(app, host=HOST, port=8000)


def notify(threads):
    from twisted.internet import reactor
    from twisted.web import server, wsgi

    def app(environ, respond):
        respond("200 OK", [])
        return [get(9000, environ["PATH_INFO"])]

    reactor.suggestThreadPoolSize(threads)
    site = server.Site(wsgi.WSGIResource(reactor, reactor.getThreadPool(), app))
    reactor.listenTCP(8000, site, interface=HOST)
    reactor.run()


def carts(timeout_ms):
    from gevent import monkey, pywsgi
    monkey.patch_all()
    import redis
    cache = redis.Redis(HOST, socket_timeout=timeout_ms / 1000 or None)

    def app(_, respond):
        try:
            cache.incr("cart")
            respond("200 OK", [])
        except redis.TimeoutError:
            respond("504 Gateway Timeout", [])
        return [b"ok"]

    pywsgi.WSGIServer((HOST, 8000), app, log=None).serve_forever()


def dead_tunnel():
    """Accepts connections for a Redis that is gone, and forwards nothing."""
    server = socket.create_server((HOST, 6379))
    while True:
        threading.Thread(target=drain, args=(server.accept()[0].makefile("rb"), 4096, 0)).start()


def discovery(drop_percent):
    import random
    agent = socket.socket(type=socket.SOCK_DGRAM)
    agent.bind((HOST, 8600))
    while True:
        question, peer = agent.recvfrom(512)
        if random.randrange(100) >= drop_percent:
            agent.sendto(question, peer)


def bill(invoices):
    return sum(hash(str(line)) for line in range(invoices * 1000))


def billing():
    import multiprocessing
    with multiprocessing.Pool(4) as pool:
        while True:
            start = time.monotonic()
            pool.map(bill, [4, 6, 500, 3, 5, 4], chunksize=1)
            report("run", start)


def exporter(last_ms, rest_ms):
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(5) as pool:
        while True:
            start = time.monotonic()
            list(pool.map(lambda ms: [get(9000, f"/{ms // 10}") for _ in range(10)],
                          [100] * 4 + [last_ms]))
            report("export", start)
            time.sleep(rest_ms / 1000)


def indexer():
    import multiprocessing
    barrier = multiprocessing.Barrier(4)

    def shard(number):
        with open("/proc/self/comm", "w") as comm:
            comm.write(f"shard-{number}")
        while True:
            start = time.monotonic()
            bill(250 if number == 2 else 8)
            report(f"shard-{number}", start)
            barrier.wait()

    for number in range(4):
        multiprocessing.Process(target=shard, args=(number,)).start()


if __name__ == "__main__":
    with open("/proc/self/comm", "w") as own_comm:
        own_comm.write(sys.argv[1])
    globals()[sys.argv[1]](*(int(word) if word.isdigit() else word for word in sys.argv[2:]))
