"""A WSGI application that answers GET /ROUTE/NUMBER."""
import fcntl
import socket


def ask(port, request):
    with socket.socket() as server:
        server.connect(("127.0.0.1", port))
        server.sendall(request.encode())
        return server.makefile("rb").read()


def export(millis):
    return ask(9000, f"GET /wait/{millis} HTTP/1.0\r\n\r\n")


def page(number):
    return ask(6379, f"INCR views:{number}\r\nQUIT\r\n")


def upload(size):
    with open("/run/uploads.lock", "a") as lock, open("/tmp/uploads", "ab") as store:
        fcntl.flock(lock, fcntl.LOCK_SH)
        store.write(bytes(size))
    return b"stored"


def application(environ, start_response):
    _, route, number = environ["PATH_INFO"].split("/")
    body = {"export": export, "page": page, "upload": upload}[route](int(number))
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
