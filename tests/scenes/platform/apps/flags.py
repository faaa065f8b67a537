#!/usr/bin/python3
"""Feature flags on an event loop, which reloads its rules with a blocking call."""
import asyncio

import users


async def serve(reader, writer):
    async for line in reader:
        if line == b'\r\n':
            writer.write(b'HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n')
    writer.close()


async def main():
    async with await asyncio.start_server(serve, '127.0.0.1', 8080):
        while True:
            await asyncio.sleep(0.6)
            users.get(9000, '/900')


asyncio.run(main())
