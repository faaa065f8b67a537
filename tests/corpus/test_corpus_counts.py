"""Files from many versions of perf, and how many samples perf itself finds in them."""
import pytest

from support.corpus import CORPUS, read_table
from support.tools import run

INDEX = CORPUS / "public" / "index.tsv"
ROWS = read_table(INDEX) if INDEX.exists() else []


@pytest.mark.parametrize("piped", [False, True], ids=["path", "pipe"])
@pytest.mark.parametrize("row", ROWS, ids=[row["file"] for row in ROWS])
def test_sample_count(row, piped):
    path = INDEX.parent / row["file"]
    info = run("trace-info", "--format", "json", "-" if piped else path,
               stdin=path.read_bytes() if piped else b"").json()
    assert sum(event["samples"] for event in info["events"]) == int(row["samples"])
    assert not {"truncated", "damaged-records"} & {finding["id"] for finding in info["findings"]}


@pytest.mark.parametrize("path", sorted(CORPUS.glob("public/ftrace/*")), ids=lambda path: path.name)
def test_every_switch_of_ftrace_text(path):
    info = run("trace-info", "--format", "json", path).json()
    counts = {event["name"]: event["samples"] for event in info["events"]}
    assert counts["sched:sched_switch"] == path.read_text().count(": sched_switch: ")
    assert not {"skipped-lines", "lost-records"} & {finding["id"] for finding in info["findings"]}


@pytest.mark.parametrize("path", sorted(CORPUS.glob("public/simpleperf/*.data")),
                         ids=lambda path: path.name)
def test_simpleperf_names_its_samples(path):
    folded = run("oncpu-fold", path).folded()
    unnamed = sum(count for stack, count in folded.items() if stack.split(";")[-1][0] == "[")
    assert unnamed < 0.05 * sum(folded.values())


@pytest.mark.parametrize("path", sorted(CORPUS.glob("incidents/*.dat")), ids=lambda path: path.name)
def test_trace_dat_gives_what_its_report_gives(path):
    assert run("offcpu-fold", path).out == run("offcpu-fold", path.with_suffix(".report")).out
