#!/usr/bin/python3
"""usage: tills.py THREADS THINK_SECONDS URL. Prints path, status and milliseconds."""
import http.client
import os
import random
import sys
import threading
import time
from urllib.parse import urlsplit


def till(think, url):
    connection = http.client.HTTPConnection(url.netloc)
    while True:
        time.sleep(think * random.uniform(0.5, 1.5))
        start = time.monotonic()
        connection.request("GET", url.path)
        answer = connection.getresponse()
        answer.read()
        took = (time.monotonic() - start) * 1000
        os.write(1, f"{url.path} {answer.status} {took:.0f}\n".encode())


for _ in range(int(sys.argv[1])):
    threading.Thread(target=till, args=(float(sys.argv[2]), urlsplit(sys.argv[3]))).start()
