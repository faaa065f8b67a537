"""Client threads, which print their latencies each second.

usage: load.py PROTOCOL THREADS PAUSE [ARGUMENT]

A protocol is a function that connects, and returns a function that makes one call.
"""
import json
import random
import socket
import sys
import threading
import time
import uuid


def exchange(port, request):
    peer = socket.create_connection(("127.0.0.1", int(port)))
    answers = peer.makefile("rb")

    def call():
        peer.sendall(request)
        return answers.readline()
    return call


def line(port=7000):
    return exchange(port, b"event\n")


def beanstalk():
    return exchange(11300, b"put 0 0 60 5\r\nevent\r\n")


def memcached():
    return exchange(11211, b"add seen:%d 0 60 1\r\n1\r\n" % random.getrandbits(32))


def stream():
    return exchange(6379, b"XTRIM events MAXLEN 1000\r\n")


def mqtt():
    peer = socket.create_connection(("127.0.0.1", 1883))
    peer.sendall(b"\x10\x0c\0\4MQTT\4\2\0\0\0\0")
    peer.recv(4)

    def publish_and_await_ack():
        peer.sendall(b"\x32\x0c\0\6meters\0\00142")
        peer.recv(4)
    return publish_and_await_ack


def http():
    from http.client import HTTPConnection
    peer = HTTPConnection("127.0.0.1", 8080)

    def call():
        peer.request("GET", "/")
        answer = peer.getresponse()
        answer.read()
        assert answer.status == 200, answer.status
    return call


def postgres(statement):
    import psycopg2
    database = psycopg2.connect(user="postgres")
    database.autocommit = True
    return lambda: database.cursor().execute(statement)


def grpc(deadline=30):
    import grpc
    channel = grpc.insecure_channel("127.0.0.1:7000", [("grpc.use_local_subchannel_pool", 1)])
    score = channel.unary_unary("/Scorer/Score")

    def call():
        try:
            score(b"event", timeout=float(deadline))
        except grpc.RpcError as error:
            print(error.code())
    return call


def thrift():
    from thrift.protocol.TBinaryProtocol import TBinaryProtocol
    from thrift.transport import TSocket, TTransport

    def call():
        transport = TTransport.TBufferedTransport(TSocket.TSocket(unix_socket="/tmp/catalog"))
        transport.open()
        protocol = TBinaryProtocol(transport)
        protocol.writeString("orders")
        transport.flush()
        protocol.readString()
        transport.close()
    return call


def zeromq():
    import zmq
    peer = zmq.Context.instance().socket(zmq.REQ)
    peer.connect("tcp://127.0.0.1:7000")
    return lambda: (peer.send(bytes(65536)), peer.recv())


def job(submit):
    """Submits a job, and waits for its result in Redis."""
    import redis
    broker = redis.Redis("127.0.0.1")

    def call():
        key = uuid.uuid4().hex
        submit(broker, key)
        broker.blpop(key)
    return call


def sidekiq():
    return job(lambda broker, key: broker.lpush("queue:default", json.dumps(
        {"class": "Webhook", "args": [key], "jid": key, "queue": "default"})))


def celery(rounds):
    from tasks import digest
    return job(lambda _, key: digest.delay(key, int(rounds)))


def client(call, pause, times):
    while True:
        time.sleep(pause * random.uniform(0.5, 1.5))
        start = time.monotonic()
        call()
        times.append(round((time.monotonic() - start) * 1000))


def main(protocol, threads, pause, *arguments):
    times = []
    for _ in range(int(threads)):
        call = globals()[protocol](*arguments)
        threading.Thread(target=client, args=(call, float(pause), times)).start()
    while True:
        time.sleep(1)
        done = sorted(times.pop() for _ in range(len(times)))
        print(f"{len(done)} calls, median {done[len(done) // 2]} ms, max {done[-1]} ms"
              if done else "no answers", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
