"""The one-way layers of docs/architecture.md."""
import re

import pytest
from support.tools import ROOT

MAY_INCLUDE = {
    "libanalyze/base include/base": "base/",
    "parsers include/parsers": "base/ parsers/",
    "render include/render": "base/ render/",
    "libanalyze/sched include/sched": "base/ sched/",
    "libanalyze/symbols include/symbols":
        "base/ symbols/ parsers/symbol_files.h parsers/input.h",
    "libanalyze/profile include/profile": "base/ sched/ symbols/ profile/",
    "libanalyze/blame include/blame": "base/ sched/ symbols/ profile/ blame/",
}


@pytest.mark.parametrize("folders", MAY_INCLUDE)
def test_a_layer_uses_only_those_below_it_and_never_prints_or_exits(folders):
    files = [path for folder in folders.split() for path in (ROOT / folder).rglob("*.[ch]")]
    assert files
    for path in files:
        source = path.read_text()
        for header in re.findall(r'#include "(.*)"', source):
            if (ROOT / "include" / header).exists():
                assert header.startswith(tuple(MAY_INCLUDE[folders].split())), path
        assert not re.search(r"\bstderr\b|\b_?exit\(|(?<!format\()\bprintf\(", source), path
