"""Runs viewer.test.mjs once, in Node, and reports each of its tests as one of ours."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.tools import BIN

SCRIPT = Path(__file__).with_name("viewer.test.mjs")
NAMES = re.findall(r'^test\("(.*?)"', SCRIPT.read_text(), re.MULTILINE)
BROWSERS = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert browser, "Chromium is not on PATH: run `make test-deps`, or set CHROMIUM"
    settings = {"CHROMIUM": browser, "FLAMESVG": BIN / "flamesvg",
                "PICTURES": tmp_path_factory.mktemp("pictures")}
    # Node 18 knows no other reporter, and early releases of it not the option.
    is_old = subprocess.check_output(["node", "--version"]).startswith(b"v18.")
    tap = [] if is_old else ["--test-reporter=tap"]
    done = subprocess.run(["node", *tap, SCRIPT], env={**os.environ, **settings}, timeout=600,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_viewer(name, report):
    verdict = re.search(rf"^ *(not )?ok \d+ - {re.escape(name)}$.*?^ *\.\.\.$", report,
                        re.MULTILINE | re.DOTALL)
    assert verdict, report
    assert not verdict[1], verdict[0]
