#!/usr/bin/python3
"""Threaded servers of records.

usage: records.py orgchart        keeps a large graph of objects, and collects garbage regularly
       records.py search FILE     reads scattered pages of a mapped index
"""
import gc
import mmap
import random
import socketserver
import sys
import threading
import time


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            if line == b'\r\n':
                self.server.found = [random.choice(records) for _ in range(40)]
                self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n')


def collect():
    while True:
        time.sleep(0.7)
        gc.collect()


if sys.argv[1] == 'orgchart':
    gc.disable()
    records = [[[number], []] for number in range(250_000)]
    threading.Thread(target=collect).start()
else:
    with open(sys.argv[2], 'rb') as index:
        records = mmap.mmap(index.fileno(), 0, prot=mmap.PROT_READ)
    records.madvise(mmap.MADV_RANDOM)
socketserver.ThreadingTCPServer.allow_reuse_address = True
socketserver.ThreadingTCPServer.request_queue_size = 64
socketserver.ThreadingTCPServer(('127.0.0.1', 8080), Handler).serve_forever()
