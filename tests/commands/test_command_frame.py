"""What every command does with bad input, its output file, and a terminal."""
import os
import pty
import subprocess

import pytest
from support.tools import BIN, ROOT, TESTDATA, run

COMMANDS = sorted(path.stem for path in (ROOT / "cmd").glob("*.c"))
READERS = ["offcpu-fold", "oncpu-fold", "wall-fold", "thread-states", "trace-info"]
CAPTURE = TESTDATA / "captures" / "waits.data"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_version_and_unknown_options(command):
    assert "Examples:\n" in run(command, "--help").out
    assert run(command, "--version").out.startswith(f"{command} (offcpu-tools) ")
    assert "--nonsense" in run(command, "--nonsense", status=2).err


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("content, cause", [
    (b"", "empty"),
    (b"\x7fELF" + bytes(200), "not"),
    (b"main;work 10\nmain;rest 5\n", "flamesvg"),
    (CAPTURE.read_bytes()[:50], "header"),
], ids=["empty", "elf", "folded", "stump"])
def test_bad_input_gets_one_line_and_keeps_the_output(tmp_path, command, content, cause):
    (tmp_path / "bad").write_bytes(content)
    (tmp_path / "out").write_text("precious")
    message = run(command, "bad", "-o", "out", cwd=tmp_path, status=1).err
    assert message.startswith(f"{command}: bad: ") and cause in message
    assert message.count("\n") == 1
    assert (tmp_path / "out").read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["bad", "out"]


@pytest.mark.parametrize("target, cause", [
    ("missing/out", "No such file"), ("/dev/full", "No space"), (".", "directory")])
def test_an_unwritable_output(tmp_path, target, cause):
    assert cause in run("thread-states", CAPTURE, "-o", target, cwd=tmp_path, status=1).err


def test_a_capture_is_never_replaced_by_its_analysis(tmp_path):
    copy = tmp_path / "perf.data"
    copy.write_bytes(CAPTURE.read_bytes())
    run("thread-states", copy, "-o", copy, status=1)
    assert copy.read_bytes() == CAPTURE.read_bytes()


def test_a_path_a_pipe_and_an_output_file_agree(tmp_path):
    direct = run("thread-states", CAPTURE).out
    run("thread-states", "-", "-o", tmp_path / "out", stdin=CAPTURE.read_bytes())
    assert "hog-a" in direct and (tmp_path / "out").read_text() == direct


@pytest.mark.parametrize("command, status, expected", [
    ("thread-states", 0, b"hog-a"), ("fold-top", 2, b"Usage:")])
def test_a_terminal_on_standard_input(tmp_path, command, status, expected):
    (tmp_path / "perf.data").symlink_to(CAPTURE)
    leader, follower = pty.openpty()
    done = subprocess.run([BIN / command], stdin=follower, capture_output=True, cwd=tmp_path)
    os.close(leader)
    os.close(follower)
    assert done.returncode == status and expected in done.stdout + done.stderr
