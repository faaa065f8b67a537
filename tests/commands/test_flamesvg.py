"""The still picture: what a reader without scripts, or another program, finds in the file."""
import itertools
import random
from fractions import Fraction

import pytest
from support.pictures import SVG, draw
from support.tools import bundled, run

PLAIN = "main;parse;read 30\nmain;parse 10\nmain;draw 60\n"
STATES = """\
app;lookup;schedule_[k];[blocked:futex] 150000
app;lookup;schedule_[k];[runnable:woken] 10000
app;spin;[runnable:preempted] 40000
"""
PALETTES = "hot mem io wakeup chain java js perl red green blue aqua yellow purple orange".split()


def luminance(colour):
    linear = [((value / 255 + 0.055) / 1.055) ** 2.4 for value in colour]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_frames_are_as_wide_as_their_counts_and_stand_on_their_callers():
    picture = draw(PLAIN, "--width", 1020, "--height", 20)
    assert picture.root.get("width") == "1020"
    bottom = picture["all"].y
    assert [(f.name, f.count, f.share, f.x, f.width, bottom - f.y) for f in picture.frames] == [
        ("all", 100, 100, 10, 1000, 0),
        ("main", 100, 100, 10, 1000, 20),
        ("draw", 60, 60, 10, 600, 40),
        ("parse", 40, 40, 610, 400, 40),
        ("read", 30, 30, 610, 300, 60),
    ]
    assert picture["read"].group[0].text == "read (30 samples, 30.00%)"


def test_the_order_of_lines_does_not_matter():
    assert draw(PLAIN).raw == draw("\n".join(reversed(PLAIN.splitlines()))).raw


def test_a_name_that_begins_another_is_one_box():
    assert draw("a;f 1\na;f.cold 1\na;f;g 1\n")["f"].count == 2


def test_counts_are_exact():
    picture = draw("app;a 2e3\napp;b 0.5\napp;c 1999.5\n")
    assert (picture["all"].count, picture["b"].count) == (4000, Fraction(1, 2))
    assert draw(f"a {2**53}\nb {2**53 + 1}\n")["all"].count == 2**54 + 1


def test_heaviest_first():
    picture = draw("a 1\nb 3\nc 2\n", "--sort", "weight")
    assert picture.row(picture["a"].y) == [("b", 3), ("c", 2), ("a", 1)]


def test_a_flame_chart_merges_only_neighbours():
    picture = draw("m;z 1\nm;z 2\nm 4\nm;a 1\nm;z 2\n", "--flamechart", "--width", 120)
    assert [(f.name, f.x, f.width) for f in picture.frames[2:]] == [
        ("z", 10, 30), ("a", 80, 10), ("z", 90, 20)]
    assert draw(PLAIN, "--flamechart").captions[0] == "Flame Chart"


def test_reverse_merges_from_the_leaf():
    picture = draw("a;lock 1\nb;lock 2\n", "--reverse")
    assert picture["lock"].count == 3
    assert picture["a"].y < picture["lock"].y


def test_an_icicle_hangs_from_its_root():
    picture = draw(PLAIN, "--inverted")
    assert picture["all"].y < picture["main"].y < picture["parse"].y
    assert picture.captions[0] == "Icicle Graph"


@pytest.mark.parametrize("least", ["20", "2%"])
def test_pruned_frames_count_in_their_callers_and_are_reported(least):
    picture = draw("m;wide 985\nm;tiny;leaf 15\n", "--width", 1020, "--minwidth", least)
    assert [(f.name, f.count) for f in picture.frames] == [
        ("all", 1000), ("m", 1000), ("wide", 985)]
    assert picture.captions[-1].startswith("Pruned: 15 samples (1.5%)")
    assert b"tiny" not in picture.raw


def test_frames_too_narrow_to_draw_are_kept_for_zooming():
    folded = "m;wide 1000000\nm;tiny 1\n"
    assert "tiny" not in [frame.name for frame in draw(folded).frames]
    assert b"tiny" in draw(folded).raw
    assert draw(folded, "--minwidth", 0)["tiny"].count == 1


def test_total_and_factor():
    picture = draw(PLAIN, "--total", 200, "--factor", 2.5, "--width", 1020, "--countname", "B")
    main = picture["main"]
    assert (main.count, main.unit, main.share, main.width) == (250, "B", 50, 500)
    assert "--total is ignored" in run("flamesvg", "--total", 50, stdin=PLAIN).err


def test_states_have_colours_and_a_legend_with_totals():
    picture = draw(STATES)
    assert picture.captions[1:5] == [
        "200 ms in all",
        "runnable: woken 10.0 ms (5.0%)",
        "runnable: preempted 40.0 ms (20.0%)",
        "blocked 150 ms (75.0%)",
    ]
    assert [picture[name].hue for name in ("[blocked:futex]", "lookup")] == ["cold"] * 2
    assert [picture[name].hue for name in ("[runnable:woken]", "spin")] == ["warm"] * 2
    assert picture["lookup"].unit == "us"
    assert len(picture["app"].group.findall(SVG + "path")) == 2


@pytest.mark.parametrize("options", [[], ["--colors", "hot"], ["--color=io"], ["--colors=chain"]])
def test_kinds_of_frame_differ(options):
    picture = draw("t;user;in_[i];jit_[j];kern_[k];[blocked];--;waker 1\n", *options)
    assert len({picture[name].fill for name in ("user", "in", "kern", "waker")}) == 4
    assert luminance(picture["kern"].fill) < luminance(picture["user"].fill) - 0.05
    assert "jit" in picture["jit"].group.get("class")
    assert picture["--"].hue == "grey"
    assert picture.captions[-5:] == ["user", "kernel", "inlined", "JIT", "waker"]


def test_separators_tell_kernel_frames_without_a_suffix():
    picture = draw("t;read;-;sys_read;--;try_to_wake_up;-;write;w 1\n", "--colors=chain")
    kernel = [f.name for f in picture.frames if "kernel" in f.group.get("class")]
    assert kernel == ["sys_read", "try_to_wake_up"]


@pytest.mark.parametrize("palette", PALETTES)
def test_labels_are_legible_on_every_palette(palette):
    names = [f"f{i}{end}" for i in range(20) for end in ("", "_[k]", "_[i]", "_[j]", "_[w]", "::g")]
    picture = draw("".join(f"{name} 1\n" for name in names), "--colors", palette)
    darkest = min(luminance(frame.fill) for frame in picture.frames)
    assert (darkest + 0.05) / (luminance((16, 20, 24)) + 0.05) > 4.5


@pytest.mark.parametrize("palette, name, strongest", [
    ("red", "f", 0), ("green", "f", 1), ("mem", "f", 1), ("blue", "f", 2), ("io", "f", 2),
    ("java", "java/util/Map.get", 1), ("java", "f_[j]", 1), ("java", "malloc", 0),
    ("js", "f /srv/app.js", 1), ("perl", "Perl_runops", 1),
])
def test_palettes_have_their_hues(palette, name, strongest):
    fill = draw(f"{name} 1\n", "--colors", palette).frames[1].fill
    assert fill.index(max(fill)) == strongest


def test_a_name_keeps_its_colour_unless_colours_are_random():
    def fills(folded, option):
        return {frame.fill for frame in draw(folded, option).frames if frame.name == "f"}

    many = "".join(f"t{i};f 1\n" for i in range(9))
    assert fills(many, "--hash") == fills("f 1\n", "--hash")
    assert len(fills(many, "--random")) > 1


def test_a_consistent_palette_is_read_and_extended(tmp_path):
    (tmp_path / "palette.map").write_text("operator->->rgb(1,2,3)\r\nold->#040506\r\n")
    first = draw("operator->;new 1\n", "--cp", cwd=tmp_path)
    assert first["operator->"].fill == (1, 2, 3)
    assert draw("new 1\n", "--cp", "--colors=blue", cwd=tmp_path)["new"].fill == first["new"].fill
    assert "old->rgb(4,5,6)\n" in (tmp_path / "palette.map").read_text()


def test_a_damaged_palette_is_left_alone(tmp_path):
    (tmp_path / "palette.map").write_text("a->rgb(1,2,3)\nnotes\n")
    assert "palette.map: line 2" in run("flamesvg", "--cp", stdin=PLAIN, cwd=tmp_path, status=1).err
    assert (tmp_path / "palette.map").read_text() == "a->rgb(1,2,3)\nnotes\n"


def test_name_attributes(tmp_path):
    (tmp_path / "attributes").write_text(
        "\ufeffdraw\thref=src/draw.c?a&b\ttitle=<see>\tclass=mine\ta_extra=rel=\"help\"\r\n"
        "parse\tonclick=f()\thref= JavaScript:f()\tg_extra=data-team='db' onload=\"f()\"\r\n")
    result = run("flamesvg", "--nameattr", tmp_path / "attributes", stdin=PLAIN)
    assert "would run a script: 3" in result.err
    picture = draw(PLAIN, "--nameattr", tmp_path / "attributes")
    (link,) = picture.root.iter(SVG + "a")
    assert link.attrib == {
        "{http://www.w3.org/1999/xlink}href": "src/draw.c?a&b", "rel": "help", "target": "_top"}
    assert (link[0][0].text, link[0].get("class")) == ("<see>", "mine wide")
    assert picture.groups[3].attrib == {"data-team": "db", "class": "wide"}


def test_text_options():
    picture = draw(PLAIN, "--title", "R&D <x>", "--subtitle", "second", "--notes", "x--y",
                   "--fonttype", "Courier", "--fontsize", 14, "--bgcolors", "#102030")
    assert picture.captions[:3] == ["R&D <x>", "second", "x--y"]
    assert (picture.root.get("font-family"), picture.root.get("font-size")) == ("Courier", "14")
    assert picture.root.find(f"{SVG}g/{SVG}rect").get("fill") == "#102030"
    assert b"prefers-color-scheme" not in picture.raw


def test_options_may_have_one_dash_as_in_perl():
    assert (draw(PLAIN, "-title", "T", "-color=io", "-inverted", "-q").raw
            == draw(PLAIN, "--title", "T", "--color=io", "--inverted").raw)


def test_labels_are_cut_to_the_font_width():
    def label(ratio):
        return draw("x" * 99 + " 1", "--width", 228, "--fontsize", 10, "--fontwidth", ratio)

    assert label(1).frames[1].labels == ["x" * 19 + "…"]
    assert label(0.5).frames[1].labels == ["x" * 38 + "…"]


def test_an_encoding_applies_to_the_names_and_the_file():
    picture = draw(b"caf\xe9 1\n\xe2\x82\xac 1\n", "--encoding", "ISO-8859-1", "--title", b"\xe0")
    assert b'encoding="ISO-8859-1"' in picture.raw and b"caf\xe9 (1" in picture.raw
    assert [frame.name for frame in picture.frames] == ["all", "café", "€"]
    assert picture.captions[0] == "à"


class TestDifferential:
    def test_a_parent_has_the_colour_of_its_whole_change(self):
        folded = "p;x 10 30\np;y 10 30\nq 20 20\nr 40 10\n"
        picture = draw(folded)
        assert [picture[name].hue for name in "pqr"] == ["warm", "grey", "cold"]
        assert picture["p"].change == "before 20, after 60, change +40, +200.0%"
        assert picture["p"].labels == ["p", "+200.0%"]
        assert [draw(folded, "--negate")[name].hue for name in "pr"] == ["cold", "warm"]
        assert [draw(folded, "--delta", "self")[name].hue for name in "px"] == ["grey", "warm"]

    def test_a_slight_change_has_a_colour_only_if_it_matters_to_the_whole(self):
        picture = draw("large 9000 9700\nsmall 900 970\ntiny 10 12\n")
        assert [picture[name].hue for name in ("large", "small", "tiny")] == [
            "warm", "grey", "warm"]

    def test_what_is_gone_is_drawn_apart(self):
        picture = draw("m;old 50 0\nm;keep 50 50\n")
        old, keep = picture["old"], picture["keep"]
        assert old.labels == ["old", "gone"]
        assert old.width == keep.width and old.x > keep.x + keep.width
        assert picture.captions[1] == "100 samples → 50 samples (-50.0%)"

    def test_the_known_changes_of_real_captures_are_named(self, tmp_path):
        runs = []
        for side, number in itertools.product(["before", "after"], "123"):
            runs += [f"--{side}", tmp_path / f"{side}-{number}"]
            run("offcpu-fold", *bundled(f"{side}-{number}.data"), "-o", runs[-1])
        picture = draw(run("fold-diff", *runs).raw)
        named = {caption.split()[0]: caption.split()[-1] for caption in picture.captions}
        assert (named["sync_journal"], named["warm_cache"]) == ("(new)", "(gone)")
        assert named["lookup"].startswith("(+")
        assert "nap" not in named and "__schedule" not in named
        assert {frame.hue for frame in picture.frames if frame.name == "nap"} == {"grey"}

    def test_everything_may_be_gone(self):
        assert draw("a 5 0\n")["a"].width == 1180

    def test_a_frame_that_shrank_out_of_sight_is_named(self):
        picture = draw("m;slow 900000 1\nm;same 100000 101000\n")
        assert picture.captions[picture.captions.index("Largest changes") + 1:][0] == (
            "slow -899,999 samples (-100.0%)")
        assert not any("same" in caption for caption in picture.captions)


@pytest.mark.parametrize("options", [
    ["--width", "10"], ["--width", "1e9"], ["--height", "0"], ["--minwidth", "-1"],
    ["--minwidth", "1%%"], ["--colors", "plaid"], ["--bgcolors", "#12"], ["--factor", "0"],
    ["--total", "many"], ["--encoding", "runes"], ["--flamechart", "--sort", "weight"],
    ["--encoding", "UTF-7"], ["--encoding", "utf8//IGNORE"],
])
def test_wrong_usage_names_the_option(options):
    assert options[0] in run("flamesvg", *options, stdin=PLAIN, status=2).err


@pytest.mark.parametrize("folded, options, cause", [
    ("", [], "empty"),
    ("a 0\n", [], "every count is zero"),
    ("a 1e19\n", ["--factor", 10], "overflows"),
    (PLAIN, ["--nameattr", "missing.txt"], "missing.txt"),
])
def test_unusable_input_leaves_the_output_alone(folded, options, cause, tmp_path):
    (tmp_path / "out.svg").write_text("kept")
    result = run("flamesvg", *options, "-o", tmp_path / "out.svg", stdin=folded, status=1)
    assert cause in result.err
    assert (tmp_path / "out.svg").read_text() == "kept"


def test_a_deep_hairline_does_not_push_the_picture_out_of_sight():
    folded = "m;wide 1000\nm;" + ";".join(f"f{i}" for i in range(120)) + " 1\n"
    picture = draw(folded)
    assert float(picture.root.get("height")) < 250
    assert picture.captions[-1] == "The last 119 rows are squeezed."
    assert picture["f119"].y < picture["f118"].y
    assert {frame.height for frame in draw(folded, "--height", 16).frames} == {15}


def test_a_narrow_state_frame_shows_its_reason():
    assert draw("a;[blocked:futex] 5\nb;[running] 95\n")["[blocked:futex]"].labels == ["futex"]
    assert draw("a;[uncertain:net] 7\nb 93\n")["[uncertain:net]"].labels == ["uncertain"]


def test_a_very_deep_stack():
    assert len(draw(";".join(["f"] * 30000) + " 1\n").groups) == 30001


PIECES = [b"</title><script>", b"]]>", b"--", b"-", b"&amp;", b"\x1b", b"\xff", b"\xef\xbf\xbe",
          b"\xed\xa0\x80", b"\\", b"\\x41", b"\"'", b"_[k]", b"[blocked]", b"%s%n", b" (1 x, 2%)",
          "é\u2028😀\u202e".encode(), b"\t"]


def arbitrary_bytes(rng, banned):
    parts = (rng.choice(PIECES) if rng.random() < 0.6 else rng.randbytes(3) for _ in range(4))
    return b"".join(parts).translate(None, banned)


@pytest.mark.parametrize("seed", range(40))
def test_any_bytes_give_well_formed_xml_that_reads_back(seed):
    rng = random.Random(seed)
    names = [b"n" + arbitrary_bytes(rng, b"\0\n\r;") + b"n" for _ in range(8)]
    names += [b"-", b"--", b"[running]", b"[blocked:x]", b"k_[k]"]
    columns = rng.choice([1, 2])
    stacks = {
        b";".join([names[0], *rng.choices(names, k=rng.randrange(6))]):
        [rng.choice([1, 7, 10**6, 2**55 + 1, Fraction(1, 8)]) for _ in range(columns)]
        for _ in range(30)}
    folded = b"".join(
        b" ".join([stack, *(str(c if c >= 1 else float(c)).encode() for c in counts)]) + b"\n"
        for stack, counts in stacks.items())
    options = [o for o in ("--reverse", "--inverted", "--flamechart") if rng.random() < 0.4]
    for option in "--title --subtitle --notes --nametype --fonttype --countname".split():
        options += [option, b"x" + arbitrary_bytes(rng, b"\0")]
    prunes = seed % 2
    picture = draw(folded, *options, *["--minwidth", "3%"] * prunes)
    assert len(list(picture.root.iter(SVG + "script"))) == 1

    read = {}
    for line in run("fold-filter", stdin=picture.raw).raw.split(b"\n")[:-1]:
        stack, *counts = line.rsplit(b" ", columns)
        read[stack] = [Fraction(count.decode()) for count in counts]
    assert [*map(sum, zip(*read.values()))] == [*map(sum, zip(*stacks.values()))]
    assert prunes or read == stacks


def test_a_critical_path_is_not_titled_as_wall_clock_time():
    own = "app;[running] 10\napp;read;[blocked:pipe] 5\n"
    assert draw(own).captions[0] == "Wall-Clock Flame Graph"
    path = draw(own + "app;read;[blocked:pipe];[waiting for];db;[running] 30\n")
    assert path.captions[0] == "Critical Path Flame Graph"


def test_an_off_wake_graph_says_how_to_read_its_halves():
    def has_guide(folded, *options):
        return any("the stack that woke it" in line for line in draw(folded, *options).captions)
    assert has_guide("app;read;[blocked];--;write;db 30\n", "--subtitle=mine")
    assert not has_guide("app;read;[blocked] 30\n")


def test_the_legend_says_why_threads_were_runnable():
    picture = draw("a;f;[runnable:preempted];[throttled:/api] 50000\n"
                   "b;[runnable:woken];[throttled] 10000\n"
                   "a;f;[runnable:preempted];[behind:gzip] 30000\n"
                   "a;[runnable:woken];[cause unknown] 10000\n")
    assert picture.captions[-4:] == [
        "Why runnable", "throttled by a CPU limit 60.0 ms (60.0%)",
        "behind another thread 30.0 ms (30.0%)", "cause unknown 10.0 ms (10.0%)"]
    assert picture["[throttled]"].fill == picture["[throttled:/api]"].fill
    assert picture["[throttled:/api]"].fill != picture["[behind:gzip]"].fill
