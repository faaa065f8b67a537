"""No file is damaged, and no damage goes unnoticed."""
import fcntl
import gzip
import json
import lzma
import os
import pty
import resource
import shutil
import signal
import select
import subprocess
import time

import pytest
from bench import shapes
import zstandard
from support.binaries import functions, library, place, tool
from support.scene import Scene
from support.skips import skip_on_this_machine
from support.synth import Capture
from support.tools import BIN, ENVIRONMENT, ROOT, TESTDATA, bundled, incident, run

FOLDED = b"main;work 10\n"
ONE_WAIT = "0 sw app S>idle [main;nap;schedule_[k]] / 300 idle wakes app / 320 sw idle R>app"
SCRIPT = b"".join(b"app 7 1.%06d: 10 cycles:\n\t400 work%d (/opt/app)\n\n" % (n, n * 7919)
                  for n in range(30_000))


class TestCompression:
    @pytest.mark.parametrize("command, data, byte", [
        ("fold-filter", FOLDED, b"10"), ("oncpu-fold", SCRIPT, b"work7919"),
        ("thread-states", (TESTDATA / "captures/task.data").read_bytes(), b"sched_switch")],
        ids=["folded", "script", "perf.data"])
    def test_a_changed_byte_in_gzip_is_an_error(self, command, data, byte):
        stored = gzip.compress(data, compresslevel=0).replace(byte, byte[:-1] + b"7", 1)
        assert "the compressed data is damaged" in run(command, stdin=stored, status=1).err

    @pytest.mark.parametrize("compress", [
        lzma.compress, zstandard.ZstdCompressor(write_checksum=True).compress])
    def test_so_is_one_in_xz_or_zstd(self, compress):
        stored = bytearray(compress(SCRIPT))
        stored[len(stored) * 9 // 10] ^= 1
        run("oncpu-fold", stdin=bytes(stored), status=1)

    def test_members_add_up_and_padding_is_harmless(self):
        stored = gzip.compress(FOLDED) * 2
        assert run("fold-filter", stdin=stored + bytes(9)).out == "main;work 20\n"
        run("fold-filter", stdin=stored + b"\x1f\x8a" + stored[2:], status=1)


class TestOutput:
    @pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
    def test_an_open_descriptor_is_appended_to(self, tmp_path, name):
        log = tmp_path / "log"
        log.write_bytes(b"earlier\n")
        with log.open("ab") as out:
            subprocess.run([BIN / "fold-filter", "-o", name], input=FOLDED, stdout=out, check=True)
        assert log.read_bytes() == b"earlier\n" + FOLDED

    def test_a_dangling_link_is_followed(self, tmp_path):
        (tmp_path / "sub").mkdir()
        (tmp_path / "link").symlink_to("sub/second")
        (tmp_path / "sub/second").symlink_to("../file")
        run("fold-filter", "-o", tmp_path / "link", stdin=FOLDED)
        assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_bytes() == FOLDED

    def test_a_loop_of_links_is_left_alone(self, tmp_path):
        (tmp_path / "link").symlink_to("link")
        run("fold-filter", "-o", tmp_path / "link", stdin=FOLDED, status=1)
        assert (tmp_path / "link").is_symlink()

    def test_the_owner_and_mode_are_kept(self, tmp_path):
        """Root can give a file away. Anyone else can have a folder that takes no new file."""
        out = tmp_path / "out"
        out.write_bytes(b"a longer text than the new one")
        out.chmod(0o640)
        os.chown(out, 1234, 4321) if os.getuid() == 0 else tmp_path.chmod(0o500)
        before = out.stat()
        run("fold-filter", "-o", out, stdin=FOLDED)
        after = out.stat()
        assert out.read_bytes() == FOLDED
        assert (after.st_uid, after.st_gid, after.st_mode) == (
            before.st_uid, before.st_gid, before.st_mode)

    @pytest.mark.parametrize("name", ["SIGQUIT", "SIGTERM", "SIGXCPU", "SIGUSR1", "SIGALRM"])
    def test_a_signal_leaves_nothing_behind(self, tmp_path, name):
        def prepare():
            signal.signal(signal.SIGQUIT, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        with subprocess.Popen([BIN / "fold-filter", "-o", tmp_path / "out"], stdin=subprocess.PIPE,
                              preexec_fn=prepare) as process:
            process.stdin.write(FOLDED * 100_000)  # more than a pipe holds, so it is reading
            assert os.listdir(tmp_path)
            process.send_signal(signal.Signals[name])
            assert process.wait() == -signal.Signals[name]
        assert not os.listdir(tmp_path)

    def test_no_input_is_overwritten(self, tmp_path):
        *symbols, threads = Capture(ONE_WAIT).write(tmp_path, directory=True)
        lender = shutil.copy(TESTDATA / "captures/task.data", tmp_path / "lender")
        run("trace-pack", *symbols, threads, "-o", tmp_path / "pack")
        options = [*symbols, "--formats-from", lender, "--pack", tmp_path / "pack"]
        parts = [symbols[1], lender, *threads.iterdir(), *(tmp_path / "pack").iterdir(),
                 *(path for path in symbols[3].rglob("*") if path.is_file())]
        for path in parts:
            before = path.read_bytes()
            assert "replace the input" in run("offcpu-fold", *options, threads, "-o", path,
                                              status=1).err
            assert path.read_bytes() == before
        run("offcpu-fold", threads / "data", "-o", threads / "data.0", status=1)
        for _ in range(2):
            run("offcpu-fold", *options, threads, "-o", threads / "result")


def test_two_writers_share_a_pack(tmp_path):
    captures = [bundled("waits.data"), incident("flock")]
    (tmp_path / "pack").mkdir()
    holder = os.open(tmp_path / "pack", os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    writers = [subprocess.Popen([BIN / "trace-pack", "-q", "-o", tmp_path / "pack", *arguments])
               for arguments in captures]
    time.sleep(0.5)
    was_untouched = not os.listdir(tmp_path / "pack")
    os.close(holder)
    assert [writer.wait() for writer in writers] == [0, 0] and was_untouched
    names = json.loads((tmp_path / "pack/pack.json").read_text())["files"].values()
    assert {"waits", "incidents"} <= {name.split("-", 1)[1] for name in names}


def test_a_path_cannot_climb_out_of_symfs(tmp_path):
    *symbols, capture = Capture(ONE_WAIT, program="/../../opt/app").write(tmp_path)
    written, = (path for path in tmp_path.rglob("app") if path.is_file())
    symfs = tmp_path / "a/b/symfs"
    symfs.mkdir(parents=True)
    place(written, tmp_path / "a/opt/app")
    assert "nap" not in run("offcpu-fold", "--symfs", symfs, capture).out
    place(tmp_path / "a/opt/app", symfs / "opt/app")
    assert "nap" in run("offcpu-fold", "--symfs", symfs, capture).out


class TestNames:
    @pytest.mark.parametrize("stack, text", [("[main]", False), ("[main]", True), ("", True)])
    @pytest.mark.parametrize("name", ["# x", "#", "#7", "<?xml", "<svg a", "<html>", "<!--"])
    def test_a_name_survives_a_pipe(self, tmp_path, name, stack, text):
        capture = Capture(f'thread app comm="{name}" / 0 app sample {stack}')
        folded = run("oncpu-fold", *capture.write(tmp_path, text=text)).out
        assert folded.lstrip() == name + ";main" * bool(stack) + " 1\n"
        assert run("fold-filter", stdin=folded).out == folded

    @pytest.mark.parametrize("comment", [
        "# interval 10", "# made by x; version 2", "  # indented 3",
        "# a comment that is longer than any thread's name;with 2"])
    def test_a_comment_stays_one(self, comment):
        assert run("fold-filter", "--strict", stdin=comment.encode() + b"\n" + FOLDED).raw == FOLDED

    def test_a_terminal_gets_no_escape(self):
        leader, follower = pty.openpty()
        subprocess.run([BIN / "fold-filter"], input=b"a\x1b[2J 1\n", stdout=follower, check=True)
        assert os.read(leader, 100) == b"a\\x1b[2J 1\r\n"
        os.close(leader)
        os.close(follower)

    @pytest.mark.parametrize("ending", [b"\r\n", b"\r", b"\r\r\n"])
    def test_kallsyms_may_end_its_lines_in_any_way(self, tmp_path, ending):
        arguments = Capture(ONE_WAIT).write(tmp_path)
        arguments[1].write_bytes(arguments[1].read_bytes().replace(b"\n", ending) + b"\n")
        assert "app;main;nap;schedule_[k];" in run("offcpu-fold", *arguments).out


class TestTotals:
    LONG = "".join(
        f"t {tid} [00{tid}] {time}.000000: sched:sched_switch: prev_comm=t prev_pid={tid} "
        "prev_prio=1 prev_state=S ==> next_comm=swapper next_pid=0 next_prio=1\n"
        for time in (1, 9 * 10**9) for tid in (1, 2, 3))

    @pytest.mark.parametrize("command", ["thread-states", "trace-info", "wait-hist", "offcpu-fold"])
    def test_of_time(self, command):
        assert "64 bits" in run(command, stdin=self.LONG, status=1).err

    @pytest.mark.parametrize("frames", [("a", "a"), ("a", "b")])
    def test_of_periods(self, frames):
        text = "".join(f"app 7 1.000001: {2**63} cycles:\n\t400 {f} (/a)\n\n" for f in frames)
        assert "64 bits" in run("oncpu-fold", "--weight", "period", stdin=text, status=1).err
        assert sum(run("oncpu-fold", stdin=text).folded().values()) == 2


def test_a_library_that_runs_out_of_memory_does_not_blame_the_input(tmp_path):
    (tmp_path / "input").write_bytes(lzma.compress(
        FOLDED, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 96 << 20, "mf": lzma.MF_HC3}]))
    command = "fold-filter"
    is_sanitized = b"__asan_init" in (BIN / command).read_bytes()

    def cap():
        if not is_sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (96 << 20, 96 << 20))

    options = ENVIRONMENT["ASAN_OPTIONS"] + ":allocator_may_return_null=1:max_allocation_size_mb=64"
    done = subprocess.run([BIN / command, tmp_path / "input"], capture_output=True, text=True,
                          preexec_fn=cap, env={"ASAN_OPTIONS": options})
    assert done.returncode == 1 and done.stderr.endswith(f"{command}: out of memory\n")


def run_limited(limit, size, command, *arguments):
    if b"__asan_init" in (BIN / command).read_bytes():
        skip_on_this_machine("AddressSanitizer cannot start under such a limit")
    return subprocess.run([BIN / command, *arguments], capture_output=True, text=True,
                          preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
                          env={"OFFCPU_THREADS": "2"})


@pytest.mark.parametrize("limit, size", [(resource.RLIMIT_AS, 120 << 20),
                                         (resource.RLIMIT_STACK, 1 << 46)], ids=["heap", "stack"])
def test_a_limit_that_only_hampers_the_worker_is_no_lack_of_memory(tmp_path, limit, size):
    if resource.getrlimit(limit)[1] != resource.RLIM_INFINITY:
        skip_on_this_machine("the limit cannot be raised")
    turns = (f"{n} sw t{n % 2} S>t{1 - n % 2}" for n in range(3000))
    cut = Capture(" / ".join(turns)).write(tmp_path, pipe=True)[-1]
    os.truncate(cut, cut.stat().st_size - 13)
    done = run_limited(limit, size, "thread-states", cut)
    assert done.returncode == 0 and "[truncated]" in done.stderr
    assert done.stdout == run("thread-states", cut).out


@pytest.mark.parametrize("form", ["file", "gzip", "cut"])
def test_a_capture_need_not_fit_the_limit_on_addresses(tmp_path, form):
    shapes.cpus(4, 200_000 if form == "cut" else 20_000).write(tmp_path / "shape")
    path = tmp_path / "shape/perf.data"
    if form == "cut":
        os.truncate(path, path.stat().st_size // 2)
    expected = run("thread-states", path)
    if form != "cut":
        os.truncate(path, 160 << 20)
    if form == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
    # The cut one is small, so it takes a tighter limit to leave it unmapped.
    size = 150 << 20 if form != "cut" else 8 * path.stat().st_size - 4096
    done = run_limited(resource.RLIMIT_AS, size, "thread-states", path)
    assert (done.returncode, done.stdout, done.stderr) == (0, expected.out, expected.err)


def test_a_file_that_must_fit_the_limit_on_addresses_says_so(tmp_path):
    shapes.write_ftrace(tmp_path / "trace", 1000)
    os.truncate(tmp_path / "trace", 200_000_000)
    done = run_limited(resource.RLIMIT_AS, 150 << 20, "thread-states", tmp_path / "trace")
    assert done.returncode == 1 and "trace: " in done.stderr
    assert "ulimit -v leaves no room for its 200 MB" in done.stderr


def test_progress_goes_on_once_the_capture_is_read(tmp_path):
    shapes.runq(3000).write(tmp_path / "shape")
    leader, follower = pty.openpty()
    # Nobody reads the table, which is larger than a pipe, so the command cannot end.
    with subprocess.Popen([BIN / "thread-states", "--format=json", tmp_path / "shape/perf.data"],
                          stdout=subprocess.PIPE, stderr=follower) as process:
        shown = b""
        while b"analysing for" not in shown and select.select([leader], [], [], 60)[0]:
            shown += os.read(leader, 1000)
            assert shown.count(b"\r") < 500
        process.communicate()
    os.close(leader)
    os.close(follower)
    assert b"read it all; analysing for" in shown


@pytest.mark.parametrize("earlier, meter", [(0, b"offcpu-fold: read"),
                                            (2, b"offcpu-fold: capture 3 of 3: read")])
def test_progress_shows_where_the_results_will_go_to_the_terminal_too(tmp_path, earlier, meter):
    shapes.runq(3000).write(tmp_path / "shape")
    command = [BIN / "offcpu-fold", *[tmp_path / "shape/perf.data"] * earlier, "-"]
    leader, follower = pty.openpty()
    # The capture's end does not come until the meter has been seen.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=follower,
                          stderr=follower) as process:
        process.stdin.write((tmp_path / "shape/perf.data").read_bytes()[:-1000])
        process.stdin.flush()
        shown = b""
        while meter not in shown and len(shown) < 5000 and select.select([leader], [], [], 20)[0]:
            shown += os.read(leader, 1000)
        process.kill()
    os.close(leader)
    os.close(follower)
    assert meter in shown


def test_debug_information_is_not_dropped_for_lack_of_memory(tmp_path):
    path, strings = tmp_path / "lib.so", tmp_path / "strings"
    binary = library(path, functions("work"), "-g")
    tool("objcopy", "--dump-section", f".debug_str={strings}", path)
    os.truncate(strings, 120 << 20)
    tool("objcopy", "--update-section", f".debug_str={strings}", path)
    tool("objcopy", "--compress-debug-sections=zlib", path)
    scene = Scene(tmp_path)
    scene.add_sample(scene.load(binary)["work"])
    done = run_limited(resource.RLIMIT_AS, 120 << 20, "oncpu-fold", "--lines", scene.save())
    assert done.returncode == 1 and done.stderr == "oncpu-fold: out of memory\n"


def test_demangle_h_may_lie_outside_libiberty(tmp_path):
    """As on Fedora. The compiler gets a copy of the headers, as links, with that one moved."""
    listing = subprocess.run(["cc", "-E", "-v", "-xc", "/dev/null"], capture_output=True, text=True)
    folders = listing.stderr.split("#include <...> search starts here:\n")[1].split("End of")[0]
    flags = ["-nostdinc"]
    for number, folder in enumerate(folders.split()):
        (copy := tmp_path / str(number)).mkdir()
        flags += ["-isystem", copy]
        for name in os.listdir(folder):
            if name == "libiberty":
                flags += ["-idirafter", f"{folder}/{name}"]
            else:
                (copy / name).symlink_to(f"{folder}/{name}")
    subprocess.run(["cc", "-fsyntax-only", "-D_GNU_SOURCE", "-Iinclude", *flags,
                    "libanalyze/symbols/names.c"], cwd=ROOT, check=True)
