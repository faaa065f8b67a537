"""Serves /query/MS and /legacy/MS: over ASGI when imported, with Tornado when run."""
import asyncio

import shop


async def handle(route, ms):
    if route == "legacy":
        return shop.query(ms)
    reader, writer = await asyncio.open_connection("127.0.0.1", 9000)
    writer.write(b"GET /%d HTTP/1.0\r\n\r\n" % ms)
    await reader.read()
    writer.close()


async def application(scope, receive, send):
    _, route, ms = scope["path"].split("/")
    await handle(route, int(ms))
    await send({"type": "http.response.start", "status": 200,
                "headers": [(b"content-length", b"3")]})
    await send({"type": "http.response.body", "body": b"ok\n"})


async def serve_with_tornado():
    import tornado.web

    class Handler(tornado.web.RequestHandler):
        async def get(self, route, ms):
            await handle(route, int(ms))
            self.write("ok\n")

    tornado.web.Application([(r"/(\w+)/(\d+)", Handler)]).listen(8080, "127.0.0.1")
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve_with_tornado())
