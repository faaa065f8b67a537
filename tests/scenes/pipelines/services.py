"""RPC servers and ZeroMQ stages. usage: services.py FUNCTION [NUMBER]..."""
import sys
import time

import load


def scorer(workers):
    """gRPC. Each call fetches its features from the backend."""
    from concurrent.futures import ThreadPoolExecutor
    import grpc
    method = grpc.unary_unary_rpc_method_handler(lambda *_: load.line(7100)())
    server = grpc.server(ThreadPoolExecutor(workers),
                         [grpc.method_handlers_generic_handler("Scorer", {"Score": method})])
    server.add_insecure_port("127.0.0.1:7000")
    server.start()
    server.wait_for_termination()


def catalog(workers):
    """Thrift. Each call looks a table up in the backend."""
    from thrift.server.TServer import TThreadPoolServer
    from thrift.transport import TSocket, TTransport
    from thrift.protocol.TBinaryProtocol import TBinaryProtocolFactory

    class Processor:
        def process(self, request, answer):
            request.readString()
            answer.writeBinary(load.line(7100)())
            answer.trans.flush()

    server = TThreadPoolServer(Processor(), TSocket.TServerSocket(unix_socket="/tmp/catalog"),
                               TTransport.TBufferedTransportFactory(), TBinaryProtocolFactory())
    server.setNumThreads(workers)
    server.serve()


def collector():
    """Acknowledges a frame once it has pushed it to the archiver."""
    import zmq
    context = zmq.Context()
    front, back = context.socket(zmq.REP), context.socket(zmq.PUSH)
    back.sndhwm = 2
    back.connect("ipc:///tmp/frames")
    front.bind("tcp://127.0.0.1:7000")
    while True:
        back.send(front.recv())
        front.send(b"ok")


def archiver(milliseconds):
    """Takes frames at a limited rate."""
    import zmq
    frames = zmq.Context().socket(zmq.PULL)
    frames.rcvhwm = 2
    frames.bind("ipc:///tmp/frames")
    while frames.recv():
        time.sleep(milliseconds / 1000)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
