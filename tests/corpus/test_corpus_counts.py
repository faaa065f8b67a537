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
