#!/usr/bin/python3
"""People and programs that each make a request, think, and make another.

usage: users.py COUNT threads|processes THINK_SECONDS ACTION [ARGUMENT...]
"""
import os
import random
import socket
import sys
import threading
import time

local = threading.local()


def send(port, path, connection):
    """Makes an HTTP request on the connection, and tells whether it succeeded."""
    connection.sendall(f'GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n'.encode())
    answer = b''
    while b'ok\n' not in answer and b' 503 ' not in answer:
        part = connection.recv(4096)
        if not part:
            raise ConnectionError(answer[:80])
        answer += part
    return b'ok\n' in answer


def connect(port):
    return socket.create_connection(('127.0.0.1', int(port)))


def get(port, path='/'):
    with connect(port) as connection:
        return send(port, path, connection)


def keepalive(port, path='/'):
    if not hasattr(local, 'connection'):
        local.connection = connect(port)
    send(port, path, local.connection)


def post(port, path, body):
    import http.client
    if not hasattr(local, 'client'):
        local.client = http.client.HTTPConnection('127.0.0.1', int(port))
    local.client.request('POST', path, body)
    answer = local.client.getresponse()
    answer.read()
    if answer.status != 200:
        raise ConnectionError(answer.status)


def browse(port):
    """Loads a page, and leaves the connection open until the server closes it."""
    with connect(port) as connection:
        send(port, '/', connection)
        connection.recv(1)


def retry(port, path):
    for attempt in range(4):
        if get(port, path):
            return
        time.sleep(0.15 * 2 ** attempt * random.uniform(0.9, 1.1))


def resolve(name):
    socket.getaddrinfo(name, 443, socket.AF_INET)


def smtp():
    import smtplib
    with smtplib.SMTP('127.0.0.1', local_hostname='guest') as server:
        server.sendmail('billing@corp.test', 'ann@corp.test', 'Subject: Invoice\r\n\r\nAttached.')


def imap():
    import imaplib
    if not hasattr(local, 'mailbox'):
        local.mailbox = imaplib.IMAP4('127.0.0.1')
        local.mailbox.login(f'user{threading.get_native_id()}', 'scene')
    local.mailbox.select()
    local.mailbox.search(None, 'UNSEEN')


def invoice(ms):
    import tasks
    tasks.render.delay(ms).get()


def command(*words):
    child = os.posix_spawnp(words[0], words, os.environ,
                            file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)])
    if os.waitpid(child, 0)[1]:
        raise ChildProcessError(words[0])


def user(think, action, arguments):
    time.sleep(random.uniform(0, think))
    while True:
        start = time.monotonic()
        try:
            action(*arguments)
            latencies.append(round((time.monotonic() - start) * 1000))
        except OSError as error:
            print(repr(error), flush=True)
        time.sleep(think * random.uniform(0.5, 1.5))


def report():
    while True:
        time.sleep(2)
        ms = sorted(latencies)
        latencies.clear()
        news = f'{len(ms)} answers, median {ms[len(ms) // 2]} ms, worst {ms[-1]} ms' if ms else '-'
        os.write(1, f'{os.path.basename(sys.argv[0])}: {news}\n'.encode())


def main(count, model, think, action, *arguments):
    work = float(think), globals()[action], arguments
    if model == 'threads':
        for _ in range(int(count)):
            threading.Thread(target=user, args=work).start()
        report()
    if action == 'invoice':
        __import__('tasks')  # once, not in every child
    for _ in range(int(count)):
        if not os.fork():
            threading.Thread(target=report).start()
            user(*work)
    os.wait()


if __name__ == '__main__':
    latencies = []
    main(*sys.argv[1:])
