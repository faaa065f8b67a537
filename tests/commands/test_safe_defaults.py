"""What must not leak, and what must not be overwritten, with no option given."""
import gzip
import shutil
import subprocess

import pytest
from support.live import compile_c, need_perf
from support.synth import Capture
from support.tools import TESTDATA, bundled, incident, run

ONE_WAIT = "0 sw app S>idle [main;nap] / 300 idle wakes app / 320 sw idle R>app"


@pytest.mark.parametrize("dashes", [[], ["--"]])
def test_no_report_repeats_the_arguments_of_the_recorded_command(tmp_path, dashes):
    need_perf()
    program = compile_c("int usleep(int); int main(void) { usleep(9000); }", tmp_path / "app")
    capture = tmp_path / "perf.data"
    subprocess.run(["perf", "record", "-q", "--no-bpf-event", "-N", "-e", "sched:sched_switch",
                    "-o", capture, *dashes, program, "--password=hunter2"], check=True)
    for command in (["trace-report"], ["trace-report", "--format=json"], ["trace-info"],
                    ["trace-report", "--format=html"], ["trace-info", "--format=json"],
                    ["offcpu-fold"], ["lock-report"]):
        result = run(*command, capture, status=None)
        assert "hunter2" not in result.out + result.err and "-- COMMAND" in result.out + result.err
    assert "--password=hunter2" in run("trace-info", "--command-lines", capture).out


def test_a_pack_is_private(tmp_path):
    run("trace-pack", *bundled("waits.data"), "-o", tmp_path / "pack")
    paths = [tmp_path / "pack", *(tmp_path / "pack").iterdir()]
    assert any("kallsyms" in path.name for path in paths)
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}


@pytest.mark.parametrize("form", [{}, {"text": True}])
@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
@pytest.mark.parametrize("command", ["trace-report", "fold-filter"])
def test_no_output_replaces_a_capture_that_is_not_read(tmp_path, form, wrap, command):
    capture = Capture(ONE_WAIT).write(tmp_path, **form)[-1]
    content = wrap(capture.read_bytes())
    (tmp_path / "host-1").write_bytes(content)
    assert "replace a capture" in run(command, "-o", tmp_path / "host-1", capture, status=1).err
    assert (tmp_path / "host-1").read_bytes() == content


@pytest.mark.parametrize("command", [
    ["trace-report"], ["trace-info"], ["offcpu-fold"], ["thread-states"], ["wait-hist"],
    ["thread-states", "--intervals"], ["thread-states", "--intervals", "--format=tsv"],
    ["lock-report"], ["trace-report", "--format=html"]], ids=" ".join)
def test_a_result_replaces_an_earlier_one(tmp_path, command):
    for _ in range(2):
        run(*command, *incident("flock"), "-o", tmp_path / "result")


@pytest.mark.parametrize("command", ["trace-report", "thread-states"])
def test_no_output_replaces_the_symbols_beside_a_capture(tmp_path, command):
    _, kallsyms, _, _, capture = incident("flock")
    shutil.copy(capture, tmp_path / "x.data")
    shutil.copy(kallsyms, tmp_path / "x.data.kallsyms")
    run(command, "-o", "x.data.kallsyms", "x.data", cwd=tmp_path, status=1)
    assert (tmp_path / "x.data.kallsyms").read_bytes() == kallsyms.read_bytes()


def test_no_output_replaces_a_binary_that_the_capture_names(tmp_path):
    program = compile_c("int main(void) {}", tmp_path / "app")
    before = program.read_bytes()
    capture = Capture(ONE_WAIT, program=str(program)).write(tmp_path)[-1]
    assert "reads that file" in run("offcpu-fold", capture, "-o", program, status=1).err
    assert program.read_bytes() == before


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("form", ["json", "html"])
def test_an_unreadable_capture_is_reported_and_the_rest_are_ranked(tmp_path, place, form):
    *symbols, first = incident("flock")
    good = [first, TESTDATA / "incidents/tail.data"]
    (tmp_path / "bad.data").write_bytes(first.read_bytes()[:50])
    result = run("trace-report", "--format", form, *symbols, *good[:place], tmp_path / "bad.data",
                 *good[place:], status=1)
    assert "bad.data" in result.err and "that capture is left out" in result.out
    if form == "json":
        alone = run("trace-report", "--format=json", *symbols, *good).json()
        assert result.json()["diagnoses"] == alone["diagnoses"] != []


def test_folded_output_holds_no_escape_character(tmp_path):
    arguments = Capture('thread app comm="a\x1b[2J" / ' + ONE_WAIT +
                        " / 400 sw app S>idle [main;nap] / 500 idle wakes app / 510 sw idle R>app"
                        ).write(tmp_path)
    for command in ["offcpu-fold"], ["request-report", "--between=nap", "--format=folded"]:
        out = run(*command, *arguments).out
        assert "\x1b" not in out and r"a\x1b[2J" in out
