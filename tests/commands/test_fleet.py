"""The recipes of docs/fleet.md. Each "machine" is a folder, reached through a stand-in for ssh."""
import json
import os
import re
import subprocess
from collections import Counter

import pytest
from support.tools import BIN, ENVIRONMENT, ROOT, TESTDATA, run

MANUAL = (ROOT / "docs/fleet.md").read_text()
CAPTURES = sorted((TESTDATA / "captures").glob("before-?.data"))
SYMBOLS = ["--kallsyms", TESTDATA / "captures/kallsyms", "--symfs", TESTDATA / "captures/symfs"]
FAKE_SSH = """#!/bin/sh
cd "$HOME/machines/$1" || exit 255
shift
[ "$1" != -- ] || shift
SHELL=/bin/sh exec sh -c "$*"
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "captures").symlink_to(TESTDATA / "captures")
    (tmp_path / "ssh").write_text(FAKE_SSH)
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "hosts").write_text("".join(f"{capture.stem}\n" for capture in CAPTURES))
    for capture in CAPTURES:
        (tmp_path / "machines" / capture.stem).mkdir(parents=True)
        (tmp_path / "machines" / capture.stem / "perf.data").symlink_to(capture)
    return tmp_path


def follow_recipe(home, fence):
    [recipe] = re.findall(f"```{fence}\n(.*?)```", MANUAL, re.DOTALL)
    environment = {**ENVIRONMENT, "HOME": home, "PARALLEL_SSH": home / "ssh",
                   "PATH": f"{home}:{BIN}:{os.environ['PATH']}"}
    return subprocess.run(["bash", "-eo", "pipefail", "-c", recipe], cwd=home, env=environment,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


def sum_of_folded(*options):
    return sum((Counter(run("offcpu-fold", "--precise", *options, capture).folded())
                for capture in CAPTURES), Counter())


def bucket_counts(document):
    return Counter({(group["key"], bucket["low_ns"]): bucket["count"]
                    for group in document["groups"] for bucket in group["buckets"]})


def test_on_one_machine(home):
    done = follow_recipe(home, "sh")
    assert done.returncode == 0, done.stderr
    merged = run("fold-filter", *home.glob("before-?.folded")).folded()
    assert merged == sum_of_folded(*SYMBOLS)
    assert merged == run("offcpu-fold", "--precise", *SYMBOLS, *CAPTURES).folded()
    assert done.stdout == run("wait-hist", "--of=offcpu", "--by=comm", *CAPTURES).out


def test_on_many_machines(home):
    done = follow_recipe(home, "console")
    assert done.returncode == 0, done.stderr
    assert run("fold-filter", home / "fleet.folded").folded() == sum_of_folded()

    options = ["--of=runnable", "--by=comm", "--format=json"]
    fleet = json.loads((home / "fleet.json").read_text())
    parts = [run("wait-hist", *options, capture).json() for capture in CAPTURES]
    assert bucket_counts(fleet) == sum(map(bucket_counts, parts), Counter())
    assert fleet == run("wait-hist", *options, *CAPTURES).json()


def test_a_machine_without_its_capture_fails_the_run(home):
    (home / "machines" / CAPTURES[1].stem / "perf.data").unlink()
    done = follow_recipe(home, "console")
    assert done.returncode != 0 and "perf.data" in done.stderr
