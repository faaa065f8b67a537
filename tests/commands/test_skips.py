"""A missing tool skips a test on a developer's machine, and fails it in CI."""
import os
import subprocess
import sys

import pytest
from support.tools import ROOT


@pytest.mark.parametrize("statement, ci, status", [
    ("def test(): need_tools('no-such-tool')", "", 0),
    ("def test(): need_tools('no-such-tool')", "true", 1),
    ("pytest.importorskip('no_such_module')", "true", 1),
    ("def test(): need_tools('sh'); skip_on_this_machine('it rains')", "true", 0),
])
@pytest.mark.parametrize("jobs", [[], ["-p", "xdist.plugin", "-n", "1"]], ids=["alone", "parallel"])
def test_skips(tmp_path, statement, ci, status, jobs):
    (tmp_path / "conftest.py").write_text((ROOT / "tests/conftest.py").read_text())
    (tmp_path / "test_other.py").write_text("def test(): pass")
    (tmp_path / "test_it.py").write_text(f"import pytest\nfrom support.skips import *\n{statement}")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *jobs], cwd=tmp_path, capture_output=True, text=True,
        env={**os.environ, "CI": ci, "PYTHONPATH": ROOT / "tests",
             "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert (done.returncode, "1 skipped" in done.stdout) == (status, True), done.stdout
