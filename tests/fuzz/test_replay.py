"""Each fuzz target survives the seeds, and the inputs saved in the folder of its name."""
import subprocess
from pathlib import Path

import pytest
from support.fuzz_seeds import write_seeds
from support.tools import BUILD

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    write_seeds(folder)
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("target", sorted(path.stem for path in HERE.glob("*.c")))
def test_target(target, seeds):
    done = subprocess.run([BUILD / "replay" / target, *HERE.glob(f"{target}/*"), *seeds],
                          capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
