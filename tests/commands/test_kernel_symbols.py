"""Kernel frames: kallsyms and vmlinux, relocation, modules, BPF, and the running kernel."""
import gzip
import platform
from pathlib import Path

import pytest

from support.binaries import Binary, by_build_id, functions, library, tool
from support.scene import KERNEL_BASE, Scene, finding_ids
from support.skips import skip_on_this_machine
from support.synth import Capture
from support.synth.records import MISC_KERNEL
from support.tools import TESTDATA, run

MODULES = 0xffffffffc0000000
KERNEL_ID = bytes(range(1, 21))
KALLSYMS = f"""\
0000000000000000 A fixed_percpu_data
{KERNEL_BASE:x} T _text
{KERNEL_BASE + 0x100:x} T vfs_read
{KERNEL_BASE + 0x100:x} T __sched_text_start
{KERNEL_BASE + 0x1f0:x} t __pfx_schedule
{KERNEL_BASE + 0x200:x} T schedule
{KERNEL_BASE + 0x208:x} t $x
{KERNEL_BASE + 0x300:x} T _etext
{MODULES + 0x80:x} t dm_submit\t[dm_mod]
{MODULES + 0x10:x} t dm_wait\t[dm_mod]
{MODULES + 0x9000:x} t bpf_prog_old\t[bpf]
"""
NAMED = {"vfs_read_[k];schedule_[k]"}
UNNAMED = {"[kernel.kallsyms]_[k];[kernel.kallsyms]_[k]"}


@pytest.fixture
def kallsyms(tmp_path):
    (tmp_path / "kallsyms").write_text(KALLSYMS)
    return tmp_path / "kallsyms"


def record(tmp_path, base=KERNEL_BASE, offsets=(0x110, 0x210), build_id=None, **machine):
    scene = Scene(tmp_path, **machine)
    scene.map_kernel(start=base)
    if build_id:
        scene.list_build_id("[kernel.kallsyms]", build_id, MISC_KERNEL)
    if offsets:
        scene.add_sample(kernel=[base + offset for offset in offsets])
    return scene


@pytest.mark.parametrize("slide", [0, 0x2a00000, -0x200000])
def test_symbols_of_another_boot_are_relocated(tmp_path, kallsyms, slide):
    assert record(tmp_path, KERNEL_BASE + slide).stacks("--kallsyms", kallsyms) == NAMED


def test_kallsyms_is_read_once_for_captures_of_several_boots(tmp_path):
    captures = []
    for number, slide in enumerate([0x2a00000, 0, -0x200000]):
        (tmp_path / str(number)).mkdir()
        captures.append(record(tmp_path / str(number), KERNEL_BASE + slide).save())
    result = run("oncpu-fold", "--root=none", "--kallsyms=/dev/stdin", *captures, stdin=KALLSYMS)
    assert set(result.folded()) == NAMED


@pytest.mark.parametrize("content", [
    b"\xef\xbb\xbf" + KALLSYMS.replace("\n", "\r\n").encode(), KALLSYMS.rstrip().encode(),
    KALLSYMS.replace("\t", "    ").replace("\n", " \n\n").encode(),
    gzip.compress(KALLSYMS.encode())],
    ids=["windows", "no last newline", "pasted", "gzip"])
def test_kallsyms_as_people_save_it(tmp_path, kallsyms, content):
    kallsyms.write_bytes(content)
    assert record(tmp_path).stacks("--kallsyms", kallsyms) == NAMED


@pytest.mark.parametrize("content, cause", [
    (b"", "is empty"), (b"0000000000000000 T _text\n", "as root"), (b"\x7fELF", "--vmlinux"),
    (KALLSYMS.encode("utf-16"), "UTF-16"), (b"ffff0000 T _text\nhello\n", "line 2")])
def test_unusable_kallsyms(tmp_path, kallsyms, content, cause):
    kallsyms.write_bytes(content)
    error = record(tmp_path).fold("--kallsyms", kallsyms, status=1).err
    assert str(kallsyms) in error and cause in error


def test_nothing_is_named_past_the_code(tmp_path, kallsyms):
    assert record(tmp_path, offsets=(0x310, 0x900000)).stacks("--kallsyms", kallsyms) == UNNAMED


def test_an_interrupt_at_a_functions_first_byte(tmp_path, kallsyms):
    scene = record(tmp_path, offsets=(0x200, 0x110))
    assert scene.stacks("--kallsyms", kallsyms) == {"schedule_[k];vfs_read_[k]"}


def test_kallsyms_from_the_build_id_cache(tmp_path, kallsyms):
    cached = by_build_id(tmp_path / ".debug", KERNEL_ID, "/kallsyms")
    cached.parent.mkdir(parents=True)
    kallsyms.rename(cached)
    assert record(tmp_path, build_id=KERNEL_ID).stacks() == NAMED


def test_vmlinux_is_relocated_and_checked(tmp_path):
    vmlinux = library(tmp_path / "vmlinux", functions("_text", "vfs_read", "schedule"), "-g")
    offsets = [vmlinux.symbols[name] - vmlinux.symbols["_text"] + 4
               for name in ("vfs_read", "schedule")]
    scene = record(tmp_path, offsets=offsets, build_id=vmlinux.build_id)
    assert scene.stacks("--vmlinux", vmlinux.path) == NAMED
    assert scene.stacks("--vmlinux", vmlinux.path, "--lines") == {
        "vfs_read (<stdin>:4)_[k];schedule (<stdin>:6)_[k]"}

    result = record(tmp_path, offsets=offsets, build_id=KERNEL_ID).fold("--vmlinux", vmlinux.path)
    assert (set(result.folded()), finding_ids(result)) == (UNNAMED, ["binary-mismatch"])


@pytest.mark.parametrize("name", ["[dm_mod]", "/lib/modules/6.1/dm-mod.ko.xz"])
@pytest.mark.parametrize("base", [MODULES, MODULES + 0x345000])
def test_each_module_is_relocated_by_itself(tmp_path, kallsyms, name, base):
    scene = record(tmp_path, offsets=())
    scene.map_kernel(name, base, 0x1000)
    scene.map_kernel("[other]", base + 0x1000, 0x1000)
    scene.add_sample(kernel=[base + 0x1090, base + 0x90, base + 0x20])
    assert scene.stacks("--kallsyms", kallsyms) == {"[other]_[k];dm_submit_[k];dm_wait_[k]"}


def test_a_module_is_named_from_its_file(tmp_path):
    tool("cc", "-c", "-x", "c", "-", "-o", tmp_path / "nic.ko", stdin=functions("send", "poll"))
    scene = record(tmp_path, offsets=())
    scene.map_kernel("/lib/modules/6.1/nic.ko", MODULES, 0x1000)
    scene.add_sample(kernel=[MODULES + Binary.read(tmp_path / "nic.ko").symbols["poll"] + 4])
    assert scene.stacks("--symfs", tmp_path) == {"poll_[k]"}


def test_bpf_programs_are_named_as_of_each_sample(tmp_path, kallsyms):
    scene = record(tmp_path, offsets=())
    scene.add_sample(kernel=[MODULES + 0x9010])
    for name in "bpf_prog_first", "bpf_prog_second":
        scene.add_kernel_symbol(name, MODULES + 0x9000, 0x100)
        scene.add_sample(kernel=[MODULES + 0x9010])
    assert scene.stacks("--kallsyms", kallsyms) == {
        "bpf_prog_old_[k]", "bpf_prog_first_[k]", "bpf_prog_second_[k]"}


def test_the_tracers_frames_are_dropped(tmp_path):
    capture = Capture("0 sw a S>idle [main;schedule_[k];__traceiter_sched_switch_[k];"
                      "perf_trace_sched_switch_[k]] / 5 sw idle R>a")
    for form in {}, {"text": True}:
        assert run("offcpu-fold", "--no-state", *capture.write(tmp_path, **form)).out \
            == "a;main;schedule_[k] 5\n"


def test_another_builds_kallsyms_is_refused(tmp_path):
    real = (TESTDATA / "captures" / "kallsyms").read_text().splitlines()
    addresses, names = zip(*(line.split(" ", 1) for line in real))
    shuffled = names[:10] + names[10:][::-1]
    (tmp_path / "kallsyms").write_text("".join(f"{a} {n}\n" for a, n in zip(addresses, shuffled)))
    result = run("offcpu-fold", "-K", "--kallsyms", tmp_path / "kallsyms",
                 TESTDATA / "captures" / "task.data")
    assert "binary-mismatch" in finding_ids(result)
    assert {frame for stack in result.folded() for frame in stack.split(";")
            if frame.endswith("_[k]")} == {"[kernel.kallsyms]_[k]"}


@pytest.mark.parametrize("command", ["trace-report", "lock-report"])
def test_a_sample_before_the_first_switch_does_not_let_it_in(tmp_path, command):
    *symbols, capture = Capture("""0 app sample [main;do_futex_[k];futex_hash_[k]]
        10 sw app S>db [main;do_futex_[k];schedule_[k]] / 300 db wakes app [main;futex_wake_[k]]
        320 sw db S>app [main;do_futex_[k];schedule_[k]]""").write(tmp_path)
    right = symbols[1].read_text()
    base = int(right.split()[0], 16)
    symbols[1].write_text(right.replace("schedule", "vfs_read").replace("futex", "pipe")
                          + "".join(f"{base + n:x} t filler{n}\n" for n in range(1, 1001)))
    Path(f"{capture}.kallsyms").write_text(right)
    misled = run(command, "--format=json", *symbols, capture).out
    symbols[1].write_text(right)
    assert misled == run(command, "--format=json", *symbols, capture).out
    assert "vfs_read" not in misled


@pytest.mark.parametrize("machine, is_this_kernel", [
    ({"release": platform.release()}, True),
    ({"release": platform.release(), "host": "elsewhere"}, False),
    ({"release": platform.release(), "build_id": KERNEL_ID}, False),
    ({}, False)])
def test_the_running_kernel_names_only_its_own_captures(tmp_path, machine, is_this_kernel):
    running = Path("/proc/kallsyms")
    lines = running.read_text().splitlines() if running.exists() else []
    at = {row[2]: int(row[0], 16) for row in map(str.split, lines)}
    if not at.get("_text") or not Path("/sys/kernel/notes").exists():
        skip_on_this_machine("the kernel hides its addresses")
    offsets = [at[name] - at["_text"] + 4 for name in ("vfs_read", "schedule")]
    result = record(tmp_path, at["_text"], offsets, **machine).fold()
    assert set(result.folded()) == (NAMED if is_this_kernel else UNNAMED)
    assert ("--kallsyms" in result.err) != is_this_kernel
