"""Call chains from registers and stack dumps: of a real process here, and of arm64 by design."""
import re
import struct

import pytest

from support.binaries import build, functions, library, tool
from support.scene import PID, Scene, finding_ids
from support.skips import need_tools
from support.tools import ROOT

SOURCE = (ROOT / "tests" / "programs" / "snapshot.c").read_text()
FLAGS = ["-D_GNU_SOURCE", "-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls",
         "-fno-reorder-blocks-and-partition", "-fno-ipa-cp", "-fcf-protection=none"]
LIBC = r"(?:[^;]+;)+"  # its inner functions have names only where its debug file is installed
START = rf"_start;{LIBC}main;"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program") / "app", SOURCE, *FLAGS).path


def snapshot(program, route, folder, dump_size=32768, readable=None, host=None):
    register_line, dump, *maps = tool(program, route).splitlines()
    registers = dict(map(int, pair.split("=")) for pair in register_line.split())
    scene = Scene(folder, registers=list(registers), dump_size=dump_size, host=host)
    for span, permissions, offset, _, _, *path in map(str.split, maps):
        start, end = (int(address, 16) for address in span.split("-"))
        if "x" in permissions:
            scene.map(path[0] if path else "//anon", start, end - start, int(offset, 16))
        if "x" in permissions and not path:
            (folder / f"perf-{PID}.map").write_text(f"{start:x} 100 compiled\n")
    scene.add_sample(registers=registers, dump=bytes.fromhex(dump)[:readable])
    return scene


@pytest.mark.parametrize("route, expected", [
    ("plain", "plain;snapshot"),
    ("recurse", "(recurse;){41}snapshot"),
    ("realigned", "realigned;snapshot"),
    ("signalled", "signalled;trap;[^;]+;on_signal;snapshot"),
    ("generated", r"generated;compiled_\[j\];plain;snapshot")])
def test_a_real_stack_unwinds_to_its_root(program, tmp_path, route, expected):
    result = snapshot(program, route, tmp_path).fold("--symfs", tmp_path)
    assert re.fullmatch(START + expected + " 1\n", result.out)
    assert result.err == ""


def test_a_stack_deeper_than_the_dump_is_marked(program, tmp_path):
    result = snapshot(program, "recurse", tmp_path, dump_size=2048).fold()
    assert re.fullmatch(r"\[truncated\];(recurse;){5,10}snapshot 1\n", result.out)
    assert finding_ids(result) == ["truncated-stacks"]
    assert "--call-graph dwarf,8192" in result.err


def test_a_dump_that_stops_at_an_untouched_page_is_marked_without_advice(program, tmp_path):
    result = snapshot(program, "recurse", tmp_path, readable=2048).fold()
    assert re.fullmatch(r"\[truncated\];(recurse;){5,10}snapshot 1\n", result.out)
    assert result.err == ""


def test_a_signal_does_not_count_against_another_machines_file(program, tmp_path):
    result = snapshot(program, "signalled", tmp_path, host="elsewhere").fold()
    assert re.fullmatch(START + "signalled;trap;[^;]+;on_signal;snapshot 1\n", result.out)
    assert finding_ids(result) == ["unverified-binary"]


def test_rules_from_debug_frame(tmp_path):
    program = build(tmp_path / "app", SOURCE, *FLAGS, "-g", "-fno-asynchronous-unwind-tables",
                    "-fno-unwind-tables")
    assert ".debug_frame" in tool("readelf", "-SW", program.path)
    result = snapshot(program.path, "plain", tmp_path).fold()
    assert re.fullmatch(START + "plain;snapshot 1\n", result.out)


def test_a_frame_pointer_chain_that_stops_at_once_is_reported(tmp_path):
    scene = Scene(tmp_path)
    scene.add_sample(0x1234, scene.load(library(tmp_path / "app", functions("leaf")))["leaf"])
    result = scene.fold()
    assert finding_ids(result) == ["shallow-stacks"]
    assert "samples: app; " in result.err and "--call-graph dwarf" in result.err


FP, LR, SP, PC = 29, 30, 31, 32
STACK, JIT, VDSO = 0xfffff0000000, 0x10000, 0xffff80000000
SIGNATURE = 0x2b << 48
ARM64 = """
    .macro function name, size, record
    .type \\name, %function
    \\name: .cfi_startproc
    .if \\size
    .cfi_def_cfa_offset \\size
    .cfi_offset 29, -\\size + \\record
    .cfi_offset 30, -\\size + \\record + 8
    .endif
    .ifc \\name, root
    .cfi_undefined 30
    .endif
    .skip 16
    .cfi_endproc
    .size \\name, 16
    .endm
    function root, 0, 0
    function outer, 48, 16
    function inner, 32, 0
    function leaf, 0, 0
    bl elsewhere
"""


@pytest.fixture(scope="module")
def arm64_library(tmp_path_factory):
    need_tools("clang", "ld.lld")
    return library(tmp_path_factory.mktemp("arm64") / "lib.so", ARM64, "--target=aarch64-linux-gnu",
                   "-fuse-ld=lld", "-w", language="assembler", compiler="clang")


def arm64_scene(folder, binary, **options):
    scene = Scene(folder, arch="aarch64", **{"registers": range(33), "dump_size": 1024, **options})
    scene.map("//anon", JIT, 0x1000)
    scene.map("[vdso]", VDSO, 0x1000)
    return scene, scene.load(binary)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def outer_frame(at):
    return words(0, 0, 0, at["root"], 0, 0)


def test_arm64_leaf_and_signed_return_addresses(tmp_path, arm64_library):
    scene, at = arm64_scene(tmp_path, arm64_library)
    scene.add_sample(registers={PC: at["leaf"], LR: at["inner"], SP: STACK},
                     dump=words(0, at["outer"] | SIGNATURE, 0, 0) + outer_frame(at))
    assert scene.stacks() == {"root;outer;inner;leaf"}


def test_arm64_rules_resume_after_generated_code(tmp_path, arm64_library):
    """The generated frame has 32 bytes above its record, which nothing describes."""
    scene, at = arm64_scene(tmp_path, arm64_library)
    dump = words(STACK + 32, JIT + 8, 0, 0) + words(STACK + 96, at["outer"], 0, 0, 0, 0)
    scene.add_sample(registers={PC: at["inner"], SP: STACK}, dump=dump + outer_frame(at))
    assert scene.stacks() == {"root;outer;[jit]_[j];inner"}


def test_arm64_signal_frame(tmp_path, arm64_library):
    """The kernel's rt_sigframe: 128 bytes of siginfo, 176 of ucontext, the fault address, x0."""
    scene, at = arm64_scene(tmp_path, arm64_library)
    interrupted = words(*[0] * 30, at["outer"], STACK + 32 + 576, at["leaf"] - 4)
    dump = words(0, VDSO + 0x800, 0, 0) + bytes(128 + 176 + 8) + interrupted + outer_frame(at)
    scene.add_sample(registers={PC: at["inner"], SP: STACK}, dump=dump)
    assert scene.stacks() == {"root;outer;leaf;[vdso];inner"}


def test_arm64_link_register_completes_a_frame_pointer_chain(tmp_path, arm64_library):
    scene, at = arm64_scene(tmp_path, arm64_library, registers=[LR], dump_size=0)
    scene.add_sample(at["outer"], at["leaf"], registers={LR: at["inner"]})
    scene.add_sample(at["outer"], at["inner"], registers={LR: at["inner"] + 4})
    scene.add_sample(at["outer"], VDSO + 8, registers={LR: at["inner"]})
    assert scene.stacks() == {"outer;inner;leaf", "outer;inner", "outer;inner;[vdso]"}


def test_arm64_stub(tmp_path, arm64_library):
    scene, at = arm64_scene(tmp_path, arm64_library, registers=(), dump_size=0)
    sections = tool("readelf", "-SW", arm64_library.path)
    plt = int(re.search(r" \.plt +PROGBITS +(\w+)", sections)[1], 16)
    scene.add_sample(at["root"] - arm64_library.symbols["root"] + plt + 32)
    assert scene.stacks() == {"elsewhere@plt"}


def test_a_looping_frame_pointer_ends_the_walk(tmp_path, arm64_library):
    scene, _ = arm64_scene(tmp_path, arm64_library)
    scene.add_sample(registers={PC: JIT, SP: STACK, FP: STACK}, dump=words(STACK, JIT + 8))
    assert scene.stacks() == {"[jit]_[j];[jit]_[j]"}
