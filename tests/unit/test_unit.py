"""Runs each cmocka program in this folder."""
import subprocess
from pathlib import Path

import pytest
from support.tools import BUILD

PROGRAMS = sorted(path.stem for path in Path(__file__).parent.glob("*.c"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_program(program):
    done = subprocess.run([BUILD / "unit" / program], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
