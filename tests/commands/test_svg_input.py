"""Flame graph pictures as input to the folded commands."""
import gzip
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.pictures import draw
from support.tools import run

FOLDED = "main;draw 1600\nmain;parse 100\nmain;parse;read<T> (x) 300\n"
STACKS = {"main;draw": 1600, "main;parse": 100, "main;parse;read<T> (x)": 300}
# The name, the count, the start and the level of each frame.
FRAMES = [("read&lt;T&gt; (x)", 300, 1700, 3), ("draw", 1600, 0, 2), ("all", 2000, 0, 0),
          ("parse", 400, 1600, 2), ("main", 2000, 0, 1)]
PEERS = [Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl"),
         *map(Path, filter(None, map(shutil.which, ["flamegraph.pl", "inferno-flamegraph"])))]


def read(picture, **how):
    return run("fold-filter", stdin=picture, **how)


def in_pixels(start, count):
    return f'x="{10 + start * 0.59:.1f}" width="{count * 0.59:.1f}"'


def in_percent(start, count):
    return f'x="{start / 20:.4f}%" width="{count / 20:.4f}%"'


def in_counts(start, count):
    return f'{in_percent(start, count)} fg:x="{start}" fg:w="{count}"'


def foreign(position=in_pixels, step=-16, unit="samples", tag="g", change="", frames=FRAMES):
    groups = "".join(
        f"<{tag}><title>{name} ({count:,} {unit}, {count / 20:.{2 * bool(level)}f}%"
        f"{change * bool(level)})</title>"
        f'<rect {position(start, count)} y="{100 + step * level}"/><text/></{tag}>\n'
        for name, count, start, level in frames)
    return ('<?xml version="1.0"?>\n<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd">\n'
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:fg="http://github.com/jonhoo/inferno">'
            f'<rect width="1200"/><text>Flame Graph</text><g id="frames">{groups}</g></svg>\n')


@pytest.mark.parametrize("options", [[], ["--reverse"], ["--inverted"], ["--total", 9000],
                                     ["--encoding", "ISO-8859-1"]])
def test_our_picture_reads_back(options):
    assert read(draw(FOLDED, *options).raw).folded() == STACKS


def test_suffixes_units_and_both_columns_are_kept():
    assert read(draw("a;b_[k] 1 2\na;gone 3 0\n").raw).out == "a;b_[k] 1 2\na;gone 3 0\n"
    assert draw(draw(FOLDED, "--countname", "bytes").raw)["main"].unit == "bytes"


def test_a_flame_chart_keeps_its_order():
    chart = draw("m;z 1\nm;a 2\nm;z 3\n", "--flamechart").raw
    assert draw(chart, "--flamechart").raw == chart


def test_pruned_time_keeps_its_caller_and_its_state():
    folded = "t;a;[running] 990\nt;b;[blocked:disk] 4\nt;c;[blocked:disk] 3\nt;c;[running] 3\n"
    assert read(draw(folded, "--minwidth", "1%").raw).folded() == {
        "t;a;[running]": 990, "t;[pruned];[blocked:disk]": 7, "t;[pruned];[running]": 3}


def test_a_large_profile_keeps_its_total_and_its_widest_stacks():
    folded = "".join(f"t{i % 300};f{i} {1 + i % 7}\n" for i in range(70000))
    stacks = read(draw(folded).raw).folded()
    assert sum(stacks.values()) == 4 * 70000
    assert all(stacks[f"t{i % 300};f{i}"] == 7 for i in range(6, 70000, 7))
    assert "t0;[pruned]" in stacks


@pytest.mark.parametrize("resave", [
    lambda raw: b"\xef\xbb\xbf" + raw, lambda raw: b"\n\n" + raw, gzip.compress,
    lambda raw: raw.replace(b"\n", b"\r"),
    lambda raw: raw.replace(b"\n", b"\r\n"), lambda raw: raw.split(b"\n", 1)[1],
    lambda raw: re.sub(b"<metadata>.*</metadata>", b"", raw, flags=re.DOTALL),
])
def test_a_picture_as_people_save_it(resave):
    assert read(resave(draw(FOLDED).raw)).folded() == STACKS


@pytest.mark.parametrize("position", [in_pixels, in_percent, in_counts])
@pytest.mark.parametrize("step, tag", [(-16, "g"), (16, "a")])
def test_other_tools_pictures(position, step, tag):
    result = read(foreign(position, step, tag=tag))
    assert (result.folded(), result.err) == (STACKS, "")


def test_another_tools_unit_is_kept():
    assert draw(foreign(unit="bytes (live)"))["main"].unit == "bytes (live)"


def test_another_tools_differential_gives_its_counts_after():
    result = read(foreign(change="; +1.00%"))
    assert result.folded() == STACKS and "only the counts after" in result.err


def test_a_title_without_a_count_is_estimated():
    result = read(foreign().replace("draw (1,600 samples, 80.00%)", "draw"))
    assert result.folded() == STACKS and "judged by their width: 1" in result.err


def test_what_the_root_alone_holds_was_pruned():
    frames = [("all", 2000, 0, 0), ("all", 1990, 0, 1)]
    assert read(foreign(frames=frames)).folded() == {"all": 1990, "[pruned]": 10}


@pytest.mark.parametrize("peer", [peer for peer in PEERS if peer.exists()], ids=lambda p: p.name)
@pytest.mark.parametrize("options", [[], ["--inverted"]])
def test_an_installed_tools_picture(peer, options):
    rng = random.Random(1)
    stacks = {";".join(rng.choices("abcd", k=rng.randint(1, 7))): rng.randint(1, 30)
              for _ in range(700)}
    folded = "".join(f"{stack} {count}\n" for stack, count in stacks.items()).encode()
    command = ["perl"] * (peer.suffix == ".pl") + [peer, *options]
    picture = subprocess.run(command, input=folded, capture_output=True, check=True).stdout
    assert read(picture).folded() == stacks


@pytest.mark.parametrize("damage, cause", [
    (lambda raw: raw[:raw.index(b"<rows>")], "damaged or cut short"),
    (lambda raw: raw[:raw.rindex(b"</svg>")], "damaged or cut short"),
    (lambda raw: raw.replace(b'version="1"', b'version="2"'), "format version '2'"),
    (lambda raw: raw.replace(b"f 2 1\n", b"f 9 1\n"), "row 2 of the stored profile"),
    (lambda raw: raw.replace(b"f 2 1\n", b"f 2 99\n"), "row 2 of the stored profile"),
    (lambda raw: raw.replace(b"0 1600\n", b"0 1e30\n"), "overflows"),
    (lambda raw: b"<svg><circle r='1'/></svg>", "not a flame graph"),
    (lambda raw: b"<svg>" + b"<g>" * 9999, "nested"),
])
def test_a_bad_picture_gets_one_line(damage, cause):
    (line,) = read(damage(draw(FOLDED).raw), status=1).err.splitlines()
    assert "standard input" in line and cause in line


@pytest.mark.parametrize("declaration", ['<!ENTITY e "text">', '<!ENTITY e SYSTEM "{}">',
                                         '<!ENTITY % e SYSTEM "{}"> %e;'])
def test_entities_are_refused(declaration, tmp_path):
    os.mkfifo(tmp_path / "blocks-if-opened")
    subset = declaration.format(tmp_path / "blocks-if-opened")
    picture = foreign().replace('.dtd">', f'.dtd" [{subset}]>').replace("draw", "&e;")
    assert "entity" in read(picture, status=1).err


def test_the_dtd_is_not_loaded(tmp_path):
    os.mkfifo(tmp_path / "svg11.dtd")
    assert read(foreign(), cwd=tmp_path).folded() == STACKS


def test_a_small_picture_cannot_stand_for_a_huge_profile():
    rows = "".join(f"f {depth} 0\ns {depth + 1} 0 1\n" for depth in range(1, 20000))
    picture = ('<svg><profile xmlns="urn:offcpu-tools:flamesvg" version="1">'
               f"<names>f\n</names><rows>{rows}</rows></profile></svg>")
    assert "the limit" in read(picture, status=1).err


def test_a_drawing_compares_with_folded_text_though_it_spells_names_otherwise(tmp_path):
    picture = tmp_path / "old.svg"
    picture.write_text(foreign().replace("&lt;T&gt;", "(T)"))
    now = "main;draw 1000\nmain;draw_[i] 600\nmain;parse_[k] 100\nmain;parse_[k];read<T> (x) 900\n"
    assert run("fold-diff", picture, "-", stdin=now).out == (
        "main;draw 1600 1600\nmain;parse 100 100\nmain;parse;read(T) (x) 300 900\n")
