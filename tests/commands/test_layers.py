"""The one-way layers of docs/architecture.md."""
import graphlib
import re

import pytest
from support.tools import ROOT

NOUNS = "base/ model/"
TRACE = f"{NOUNS} sched/ symbols/ frames/ trace/"
MAY_INCLUDE = {
    "libanalyze/base": "base/",
    "libanalyze/model": NOUNS,
    "parsers": f"{NOUNS} parsers/ frames/kernel_paths.h",
    "render": f"{NOUNS} render/",
    "libanalyze/sched": f"{NOUNS} sched/",
    "libanalyze/symbols": f"{NOUNS} symbols/ parsers/symbol_files.h parsers/input.h",
    "libanalyze/frames": f"{NOUNS} frames/",
    "libanalyze/trace": TRACE,
    "libanalyze/analyses": f"{TRACE} analyses/ folded/comparison.h",
    "libanalyze/folded": f"{NOUNS} frames/ folded/",
}


def files_of(layer):
    """Its sources, and its public headers."""
    folders = (ROOT / layer, ROOT / "include" / layer.split("/")[-1])
    return [path for folder in folders for path in folder.rglob("*.[ch]")]


def includes_of(path):
    return re.findall(r'#include "(.*)"', path.read_text())


def test_every_folder_of_the_library_is_a_layer():
    assert {f"libanalyze/{path.name}" for path in (ROOT / "libanalyze").iterdir()} == {
        layer for layer in MAY_INCLUDE if layer.startswith("libanalyze/")}


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_a_layer_uses_only_those_below_it_and_never_prints_or_exits(layer):
    assert files_of(layer)
    for path in files_of(layer):
        for header in includes_of(path):
            if (ROOT / "include" / header).exists():
                assert header.startswith(tuple(MAY_INCLUDE[layer].split())), path
            assert ".." not in header or (path.parent / header).resolve().is_relative_to(
                ROOT / layer), path
        assert not re.search(r"\bstderr\b|\b_?exit\(|(?<!format\()\bprintf\(",
                             path.read_text()), path


def module_of(path):
    """A source and its header are one module, even where the header is public."""
    parts = path.resolve().relative_to(ROOT).with_suffix("").parts
    return "/".join(parts[1:] if parts[0] in ("include", "libanalyze") else parts)


def test_no_modules_include_each_other():
    uses = {}
    for folder in ("cmd", "include", "libanalyze", "parsers", "render"):
        for path in (ROOT / folder).rglob("*.[ch]"):
            for name in includes_of(path):
                header = path.parent / name
                used = module_of(header if header.exists() else ROOT / "include" / name)
                uses.setdefault(module_of(path), set()).update({used} - {module_of(path)})
    assert "model/event" in uses["model/interval"]
    graphlib.TopologicalSorter(uses).prepare()  # raises an error that names a cycle


@pytest.mark.parametrize("layer", [name for name in MAY_INCLUDE if name.startswith("libanalyze/")])
def test_the_library_asks_no_capture_for_its_format_and_words_no_recording_command(layer):
    asks_format = r"\bis_text\b|info->format\b|== CAPTURE_|record_line"
    words_command = r'"[^"\n]*(perf (record|script)|trace-cmd|simpleperf|-e \w+[:-]|--call-graph)'
    for path in files_of(layer):
        code = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
        assert not re.search(f"{asks_format}|{words_command}", code), path
