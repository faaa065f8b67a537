"""Finding the recorded binary and its debug file, and never taking another for it."""
import contextlib
import fcntl
import lzma
import os
import random
import struct
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.binaries import by_build_id, functions, library, place, split_debug, tool
from support.scene import BASE, Scene, finding_ids
from support.skips import skip_on_this_machine
from support.tools import run

NAMED, UNNAMED = {"outer;inner"}, {"[app.so];[app.so]"}
FS_IOC_GETVERSION = 0x80087601
HIDDEN = ("-fvisibility=hidden", "-g")


@pytest.fixture
def app(tmp_path):
    return library(tmp_path / "bin" / "app.so", functions("outer", "inner"), *HIDDEN)


def record(app, tmp_path, host=None, **options):
    scene = Scene(tmp_path, host=host)
    at = scene.load(app, **options)
    scene.add_sample(at["outer"], at["inner"])
    scene.save()
    return scene


def impostor(tmp_path, **options):
    """A build with other names at the same addresses."""
    return library(tmp_path / "other.so", functions("wrong", "worse", **options)).path


def generation_of(path):
    with open(path, "rb") as file, contextlib.suppress(OSError):
        return int.from_bytes(fcntl.ioctl(file, FS_IOC_GETVERSION, bytes(8)), "little")
    return 0


def under(root, path):
    return root / path.relative_to("/")


def assert_named(scene, *options):
    result = scene.fold(*options)
    assert (set(result.folded()), result.err) == (NAMED, "")


def assert_refused(scene, reason, *options):
    result = scene.fold(*options)
    assert set(result.folded()) == UNNAMED
    assert finding_ids(result) == ["binary-mismatch"]
    assert reason in result.err


@pytest.mark.parametrize("with_id", [False, True])
def test_the_recorded_path(app, tmp_path, with_id):
    assert_named(record(app, tmp_path, with_id=with_id))


def test_a_missing_file_is_reported_with_the_cure(app, tmp_path):
    scene = record(app, tmp_path)
    app.path.unlink()
    result = scene.fold("--strict", status=3)
    assert set(result.folded()) == UNNAMED
    assert finding_ids(result) == ["unresolved-symbols"]
    assert "file not found, so no names for 100% of the samples: app.so [" in result.err
    assert "trace-pack" in result.err


@pytest.mark.parametrize("is_flat", [False, True])
def test_symfs_falls_back_file_by_file(app, tmp_path, is_flat):
    scene, symfs = Scene(tmp_path), tmp_path / "symfs"
    helper = scene.load(library(tmp_path / "lib.so", functions("helper")), base=1 << 32)["helper"]
    scene.add_sample(scene.load(app)["outer"], helper)
    place(app.path, symfs / "app.so" if is_flat else under(symfs, app.path))
    assert scene.stacks("--symfs", symfs) == {"outer;helper"}


@pytest.mark.parametrize("suffix", ["/elf", ""], ids=["directory", "old"])
@pytest.mark.parametrize("cache", [".debug", "archive"])
def test_the_build_id_cache_outlives_a_rebuild(app, tmp_path, cache, suffix):
    scene = record(app, tmp_path)
    scene.list_build_id(app.path, app.build_id)
    scene.save()
    place(app.path, by_build_id(tmp_path / cache, app.build_id, suffix))
    impostor(tmp_path).rename(app.path)
    assert_named(scene, *["--buildid-dir", tmp_path / cache] * (cache == "archive"))


def test_a_rebuild_is_told_by_its_build_id(app, tmp_path):
    scene = record(app, tmp_path, with_id=True)
    impostor(tmp_path).rename(app.path)
    assert_refused(scene, "build id differs")


@pytest.mark.parametrize("device", [{}, {"device": 12345}], ids=["plain", "overlay"])
def test_a_rebuild_is_told_by_its_inode(app, tmp_path, device):
    other = impostor(tmp_path)
    scene = record(app, tmp_path, **device)
    assert_named(scene)
    other.rename(app.path)
    assert_refused(scene, "inode differs")


@pytest.mark.parametrize("copy", [shutil.copyfile, shutil.copy2], ids=["cp", "cp -p"])
def test_a_build_copied_over_it_is_told_by_its_time(app, tmp_path, copy):
    other = impostor(tmp_path)
    scene = record(app, tmp_path)
    recorded_at = app.path.stat().st_ctime_ns | 1
    os.utime(scene.save(), ns=(recorded_at, recorded_at))
    while app.path.stat().st_ctime_ns <= recorded_at:
        copy(other, app.path)
    assert_refused(scene, "changed after the capture")


def test_a_new_link_changes_nothing(app, tmp_path):
    scene = record(app, tmp_path)
    os.link(app.path, tmp_path / "link")
    assert_named(scene)


def test_a_deleted_file_is_not_the_one_now_at_its_path(app, tmp_path):
    assert_refused(record(app, tmp_path, path=f"{app.path} (deleted)"), "deleted")
    assert_named(record(app, tmp_path, path=f"{app.path} (deleted)", with_id=True))


@pytest.mark.parametrize("reuses_inode", [False, True])
def test_two_builds_at_one_path_in_one_capture(app, tmp_path, reuses_inode):
    scene, generation = Scene(tmp_path), generation_of(app.path)
    if reuses_inode and not generation:
        skip_on_this_machine("the file system has no generations")
    at = scene.load(app, inode=app.inode + (not reuses_inode), generation=generation ^ 1)
    scene.add_sample(at["outer"], at["inner"])
    scene.exec()
    scene.load(app, generation=generation)
    scene.add_sample(at["outer"], at["inner"])
    scene.list_build_id(app.path, app.build_id)
    assert scene.stacks() == NAMED | UNNAMED


def caller(path, name="outer", padding=0):
    """`name` makes a direct and an indirect call."""
    return library(path, f"""
        void inner(void) {{}}
        void (*table[4])(void);
        void {name}(long i) {{ __asm__(".skip {padding}"); inner(); table[i](); __asm__("nop"); }}
        """, *HIDDEN)


def disassembly(binary):
    return tool("objdump", "-d", "--no-show-raw-insn", binary.path)


def record_calls(tmp_path, host=None, **options):
    """A sample under each of the calls that objdump finds."""
    app, scene = caller(tmp_path / "app.so"), Scene(tmp_path, host=host)
    at = scene.load(app, **options)
    for address in re.findall(r"\t(?:call|bl|blr)\s.*\n +(\w+):", disassembly(app)):
        scene.add_sample(BASE + int(address, 16), at["inner"] - 4)
    scene.save()
    return scene


def test_another_machines_file_is_used_if_the_stacks_fit_its_calls(tmp_path):
    scene = record_calls(tmp_path, host="elsewhere", inode=1)
    result = scene.fold()
    assert (result.folded(), finding_ids(result)) == ({"outer;inner": 2}, ["unverified-binary"])

    caller(tmp_path / "app.so", "wrong", padding=64)
    assert_refused(scene, "does not fit the recorded stacks")
    assert "left out" in scene.run("trace-pack", "-o", tmp_path / "pack").err
    assert os.listdir(tmp_path / "pack") == ["pack.json"]


def test_branch_records_fit_a_files_calls_too(tmp_path):
    app, scene = caller(tmp_path / "app.so"), Scene(tmp_path, host="elsewhere", branches=True)
    inner = scene.load(app, inode=1)["inner"]
    for address in re.findall(r"(\w+):\t(?:call|bl|blr)\s", disassembly(app)):
        scene.add_sample(inner, calls=[(BASE + int(address, 16), inner)])
    assert scene.stacks() == NAMED


def test_the_right_size_is_not_enough_on_another_machine(app, tmp_path):
    scene = Scene(tmp_path, host="elsewhere")
    scene.add_sample(scene.load(app, inode=1)["inner"])
    result = scene.fold()
    assert (set(result.folded()), finding_ids(result)) == ({"[app.so]"}, ["unverified-binary"])
    assert scene.stacks("--symfs", "/") == {"inner"}


def test_a_piped_capture_has_no_date_so_the_calls_tell_a_copied_build(tmp_path):
    capture = record_calls(tmp_path).save().read_bytes()
    result = run("oncpu-fold", "--root", "none", stdin=capture)
    assert (set(result.folded()), result.err) == (NAMED, "")

    shutil.copyfile(caller(tmp_path / "new.so", "wrong", padding=64).path, tmp_path / "app.so")
    result = run("oncpu-fold", "--root", "none", stdin=capture)
    assert (set(result.folded()), finding_ids(result)) == (UNNAMED, ["binary-mismatch"])


@pytest.mark.parametrize("with_id, padding, reason",
                         [(True, 0, "build id differs"), (False, 0x2000, "does not fit")])
def test_symfs_is_trusted_until_contradicted(app, tmp_path, with_id, padding, reason):
    scene = record(app, tmp_path, with_id=with_id)
    target = place(app.path, under(tmp_path / "symfs", app.path))
    assert_named(scene, "--symfs", tmp_path / "symfs")
    impostor(tmp_path, padding=padding).rename(target)
    assert_refused(scene, reason, "--symfs", tmp_path / "symfs")


@pytest.mark.parametrize("where", ["symfs/usr/lib/debug", "cache"])
@pytest.mark.parametrize("keeps_binary", [True, False])
def test_a_debug_file_by_build_id(app, tmp_path, where, keeps_binary):
    scene = record(app, tmp_path, with_id=True)
    split_debug(app, by_build_id(tmp_path / where, app.build_id,
                                 "/debug" if where == "cache" else ".debug"))
    if not keeps_binary:
        app.path.unlink()
    assert scene.stacks() == UNNAMED
    assert_named(scene, "--buildid-dir" if where == "cache" else "--symfs",
                 tmp_path / where.split("/")[0])


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build id", "checksum"])
def test_a_debug_link_is_followed_and_checked(tmp_path, folder, flags):
    app = library(tmp_path / "bin" / "app.so", functions("outer", "inner"), *HIDDEN, *flags)
    debug = app.path.parent / folder / "app.dbg"
    split_debug(app, debug, link=True)
    scene = record(app, tmp_path, inode=0)
    assert_named(scene)
    impostor(tmp_path).rename(debug)
    assert scene.stacks() == UNNAMED


def test_mini_debug_information(app, tmp_path):
    mini = tmp_path / "mini"
    split_debug(app, mini)
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    tool("objcopy", "--add-section", f".gnu_debugdata={mini}", app.path)
    assert_named(record(app, tmp_path, inode=0))


@pytest.mark.parametrize("magic, in_module, is_named", [
    (0xfffffff0, False, True), (0xfffffff1, True, True), (0xfffffffa, False, False)],
    ids=["1.18", "1.26", "1.16"])
def test_the_table_that_a_stripped_go_program_keeps(app, tmp_path, magic, in_module, is_named):
    code, inner = app.symbols["outer"], app.symbols["inner"] - app.symbols["outer"]
    names, rows = b"outer\0inner\0", struct.pack("<9I", 0, 20, inner, 28, 2 * inner, 0, 0, inner, 6)
    (tmp_path / "table").write_bytes(names.join([struct.pack(
        "<I4B8Q", magic, 0, 0, 1, 8, 2, 0, 0 if in_module else code, 72, 0, 0, 0, 84), rows]))
    (tmp_path / "module").write_bytes(bytes(22 * 8) + struct.pack("<Q", code * in_module))
    tool("objcopy", "--strip-all", "--add-section", f".gopclntab={tmp_path}/table",
         "--add-section", f".go.module={tmp_path}/module", app.path)
    assert record(app, tmp_path, inode=0).stacks() == ({"outer;inner"} if is_named else UNNAMED)


@pytest.mark.parametrize("length", [0, 20, 5000])
def test_a_damaged_file_costs_its_names_and_a_warning(app, tmp_path, length):
    scene = record(app, tmp_path)
    os.truncate(app.path, length)
    result = scene.fold()
    assert set(result.folded()) == UNNAMED
    assert "damaged file" in result.err and "app.so" in result.err


def test_scrambled_files_never_cost_more(app, tmp_path):
    scene, intact, chance = record(app, tmp_path), app.path.read_bytes(), random.Random(4)
    for _ in range(25):
        scrambled = bytearray(intact)
        for _ in range(30):
            scrambled[chance.randrange(-4000, 600)] = chance.randrange(256)
        (tmp_path / "app.so").write_bytes(scrambled)
        assert sum(scene.fold("--symfs", tmp_path, "--inline", "--lines").folded().values()) == 1


def test_only_regular_files_are_opened(app, tmp_path):
    scene = record(app, tmp_path)
    app.path.unlink()
    os.mkfifo(app.path)
    assert scene.stacks() == UNNAMED


@pytest.mark.parametrize("option", "--symfs --buildid-dir --pack --kallsyms --vmlinux".split())
def test_a_named_place_must_exist(app, tmp_path, option):
    result = record(app, tmp_path).fold(option, tmp_path / "absent", status=1)
    assert "absent" in result.err and result.err.count("\n") == 1


@pytest.fixture
def server(tmp_path):
    """A debuginfod server on loopback, with its `files`, the `requests` it had, and an `env`."""
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            body = server.files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {}, []
        server.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
                      "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("keeps_binary", [True, False])
def test_debuginfod_is_asked_only_on_request(app, tmp_path, server, keeps_binary):
    scene = record(app, tmp_path, with_id=True)
    split_debug(app, tmp_path / "served")
    prefix = f"/buildid/{app.build_id.hex()}/"
    server.files = {prefix + "debuginfo": (tmp_path / "served").read_bytes(),
                    prefix + "executable": app.path.read_bytes()}
    if not keeps_binary:
        app.path.unlink()

    assert set(scene.fold("--inline", "--lines", env=server.env).folded()) == UNNAMED
    scene.run("trace-pack", "-o", tmp_path / "pack", env=server.env)
    assert server.requests == []
    assert set(scene.fold("--debuginfod", env=server.env).folded()) == NAMED
    assert (prefix + "executable" in server.requests) != keeps_binary


def test_a_download_is_checked_too(app, tmp_path, server):
    scene = record(app, tmp_path, with_id=True)
    app.path.unlink()
    server.files = {f"/buildid/{app.build_id.hex()}/{kind}": impostor(tmp_path).read_bytes()
                    for kind in ("executable", "debuginfo")}
    assert set(scene.fold("--debuginfod", env=server.env).folded()) == UNNAMED
    assert server.requests


def test_debuginfod_needs_a_server(app, tmp_path):
    result = record(app, tmp_path).fold("--debuginfod", env={"DEBUGINFOD_URLS": ""}, status=2)
    assert "DEBUGINFOD_URLS" in result.err
