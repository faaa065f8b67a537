"""Headless Firefox, driven through its own Marionette protocol: lengths, and JSON over a socket."""
import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

PREFERENCES = {
    "marionette.port": 0,
    # Firefox looks for updates and the like as it starts; a test has no business on the network.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
PATIENCE = 120


class Firefox:
    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.receive()
        self.call("NewSession")
        self.call("SetWindowRect", width=1400, height=900)

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        assert not error, error
        return (result or {}).get("value")

    def open(self, path):
        self.call("Navigate", url=path.as_uri())

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])

    def wait_for(self, expression):
        return wait_until(lambda: self.evaluate(expression))

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent")

    def click(self, element, across=0.5, down=0.5):
        """`element` is an expression; the place is in shares of its size."""
        box = self.evaluate(f"{element}.getBoundingClientRect().toJSON()")
        x, y = int(box["x"] + across * box["width"]), int(box["y"] + down * box["height"])
        self.act("pointer", {"type": "pointerMove", "x": x, "y": y},
                 {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def press(self, keys):
        self.act("key", *({"type": edge, "value": key} for key in keys
                          for edge in ("keyDown", "keyUp")))

    def act(self, device, *actions):
        self.call("PerformActions", actions=[{"type": device, "id": device, "actions": actions}])


def wait_until(answer):
    deadline = time.monotonic() + PATIENCE
    while not (result := answer()):
        assert time.monotonic() < deadline, "Firefox did not get there"
        time.sleep(0.1)
    return result


@contextmanager
def launch(profile):
    program = shutil.which("firefox")
    assert program, "Firefox is not on PATH: run `make test-deps`"
    (profile / "user.js").write_text("".join(
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
    port = profile / "MarionetteActivePort"
    with subprocess.Popen([program, "--headless", "--marionette", "--profile", profile],
                          env={"HOME": profile, "PATH": "/usr/bin:/bin"},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            number = int(wait_until(lambda: port.exists() and port.read_text()))
            with socket.create_connection(("127.0.0.1", number), PATIENCE) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
