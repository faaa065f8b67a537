"""Runs a file of Node's tests once, so that each can be reported as one of ours."""
import os
import re
import shutil
import subprocess

from support.tools import BIN, TESTDATA

CHROMIUM_NAMES = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]


def names_in(script):
    return re.findall(r'^test\("(.*?)"', script.read_text(), re.MULTILINE)


def run_node_tests(script, scratch):
    """Returns Node's report. The script finds the commands and `scratch` in its environment."""
    browser = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    assert browser, "Chromium is not on PATH: run `make test-deps`, or set CHROMIUM"
    settings = {"CHROMIUM": browser, "BIN": BIN, "TESTDATA": TESTDATA, "PICTURES": scratch}
    # Node 18 knows no other reporter, and early releases of it not the option.
    is_old = subprocess.check_output(["node", "--version"]).startswith(b"v18.")
    tap = [] if is_old else ["--test-reporter=tap"]
    done = subprocess.run(["node", *tap, script], env={**os.environ, **settings}, timeout=600,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.stdout


def check_verdict(name, report):
    verdict = re.search(rf"^ *(not )?ok \d+ - {re.escape(name)}$.*?^ *\.\.\.$", report,
                        re.MULTILINE | re.DOTALL)
    assert verdict, report
    assert not verdict[1], verdict[0]
