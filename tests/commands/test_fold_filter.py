import pytest
from support.profiles import lines
from support.tools import run

APP = "app;main;read;sys_[k] 1 / app;main;parse 2 / pool;idle 4"


@pytest.mark.parametrize(
    "options, given, expected",
    [
        (["--keep", "^read$"], APP, "app;main;read;sys_[k] 1"),
        (["--keep", "^sys$", "--keep", "idle"], APP, "app;main;read;sys_[k] 1 / pool;idle 4"),
        (["--keep", "main;parse$"], APP, "app;main;parse 2"),
        (["--keep", "app.*parse"], APP, "app;main;parse 2"),
        (["--drop", "main"], APP, "pool;idle 4"),
        (["--keep", "main", "--drop", r"_\[k\]"], APP, "app;main;parse 2"),
        (["--focus", "^f$"], "a;f;g;f 1 / b;f;g;f 2 / c 4", "f;g;f 3"),
        (["--prune", "^f$"], "a;f;g;[running] 1 / a;f;h;[running] 2", "a;f;[running] 3"),
        (["--drop-frames", "^x"], "a;x;b 1 / a;b;xx 2 / x 4", "[dropped] 4 / a;b 3"),
        (["-U"], "a;-;f_[k];[blocked] 1", "a;[blocked] 1"),
        (["--ignore-state"], "a;[running] 1 / a;[blocked:disk] 2 / a;[vdso] 4", "a 3 / a;[vdso] 4"),
        (["--collapse-recursion"], "a;f;f;f;g 1 / a;f;g 2", "a;f;g 3"),
        (["--collapse-recursion"], "a;f;g;f;g;f;g;h 1 / f;g;f 2", "a;f;g;h 1 / f;g;f 2"),
        (["--merge-threads"], "worker-1;sha256 1 / worker-22;sha256 2", "worker;sha256 3"),
        (["--merge-threads"], "pool-1-thread-2;f 1 / io7;f 2", "io;f 2 / pool-thread;f 1"),
        (["--merge-threads"], "42;f 1 / k8s;f 2", "42;f 1 / k8s;f 2"),
        (["-s"], "a;f+0x1f 1 / a;f+0xAB 2 / a;0xg 4", "a;0xg 4 / a;f+0x... 3"),
        (["--scale", "0.001"], "a 1500 / b 1", "a 1.5 / b 0.001"),
        (["--scale", "3"], f"a {2**62}", f"a {3 * 2**62}"),
        (["--scale", "2", "--drop", "q"], "p 1 2 / p 0 1 / q 5 5", "p 2 6"),
    ],
)
def test_rewriting(options, given, expected):
    assert run("fold-filter", *options, stdin=lines(given)).out == lines(expected)


@pytest.mark.parametrize(
    "options, status, cause",
    [
        (["--keep", "absent"], 1, "no stack matches"),
        (["--scale", "1e19"], 1, "overflows"),
        (["--keep", "("], 2, "--keep"),
        (["--focus", "a;b"], 2, "one frame"),
        (["--scale", "0"], 2, "--scale"),
        (["--scale", "-1"], 2, "--scale"),
        (["-", "-"], 2, "only once"),
    ],
)
def test_failure_leaves_the_output_alone(options, status, cause, tmp_path):
    output = tmp_path / "out"
    output.write_text("precious")
    assert cause in run("fold-filter", *options, "-o", output, stdin=lines(APP), status=status).err
    assert output.read_text() == "precious"


def test_a_file_can_be_rewritten_in_place(tmp_path):
    path = tmp_path / "app.folded"
    path.write_text(lines(APP))
    run("fold-filter", "--keep", "pool", path, "-o", path)
    assert path.read_text() == "pool;idle 4\n"


@pytest.mark.parametrize("command, operands", [("flamesvg", 1), ("fold-top", 1), ("fold-diff", 2)])
def test_no_other_command_replaces_its_profile(tmp_path, command, operands):
    path = tmp_path / "app.folded"
    path.write_text(lines(APP))
    assert "would replace the input" in run(command, "-o", path, *[path] * operands, status=1).err
    assert path.read_text() == lines(APP)


@pytest.mark.parametrize("renames, expected", [
    (["[0-9]+=N"], "t;aNbN;fN_[k];operator="),
    (["^f.*=g"], "t;a1b22;g_[k];operator="),
    ([r"_\[k\]$="], "t;a1b22;f3;operator="),
    ([r"^(.)1(x)?(.*)=\3\2\\\1"], r"t;b22\a;f3_[k];operator="),
    (["operator==set", "^s=g"], "t;a1b22;f3_[k];get"),
    (["^[af].*="], "t;operator="),
    (["^.=_"], "_;_1b22;_3_[k];_perator="),
    (["2*=-"], "-t-;-a-1-b-;-f-3-_[k];-o-p-e-r-a-t-o-r-=-")])  # as sed has it
def test_renaming(renames, expected):
    options = [f"--rename={rename}" for rename in renames]
    assert run("fold-filter", *options, stdin="t;a1b22;f3_[k];operator= 5").out == f"{expected} 5\n"


@pytest.mark.parametrize("rename, cause", [
    ("a", "REGEX=TEXT"), ("=a", "REGEX=TEXT"), ("a=b;c", "';'"), ("(=b", "regular expression"),
    (r"(a)=\2", "no group"), ("a=\\", "no group")])
def test_bad_renames(rename, cause):
    assert cause in run("fold-filter", "--rename", rename, stdin="a 1", status=2).err
