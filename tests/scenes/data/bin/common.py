"""What the kit's Python programs share."""
import threading


def set_comm(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def spawn(name, function, *args):
    def body():
        set_comm(name)
        function(*args)
    threading.Thread(target=body).start()
