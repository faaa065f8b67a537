"""The real captures that `make corpus` checks."""
import csv
import os
from pathlib import Path

import pytest

CORPUS = Path(os.environ["OFFCPU_CORPUS"]) if "OFFCPU_CORPUS" in os.environ else None


def each(pattern):
    """Runs a test with `path` as each matching file of every kernel's folder."""
    paths = sorted(CORPUS.glob("captures/*/" + pattern))
    return pytest.mark.parametrize("path", paths, ids=[f"{p.parent.name}/{p.name}" for p in paths])


def sibling(path, suffix):
    """NAME.states.tsv becomes NAME.data, and so on."""
    return path.with_name(path.name.split(".")[0] + suffix)


def with_symbols(path):
    return ["--kallsyms", path.parent / "kallsyms", "--symfs", path.parent / "symfs", path]


def read_table(path):
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
