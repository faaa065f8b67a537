"""The frames of real captures, against those that perf script printed on the recording machine."""
import re
import subprocess
from collections import defaultdict

import pytest

from support.corpus import each, sibling, with_symbols
from support.tools import run

FRAME = re.compile(r"\t *[0-9a-f]+ (.*?)(?:\+0x[0-9a-f]+)? \((.*)\)")
SYMBOL_FINDINGS = re.compile(r"\[(binary-mismatch|unresolved-symbols|unverified-\w+|\w+-stacks)\]")
PROGRAMS = "/opt/bin/"
SHARES_ADDRESS_WITH_A_MARK = "io_schedule_timeout_[k]"  # perf 6.1 calls it __sched_text_start


def perf_stacks(path, event):
    """Lists of (function, module), root first."""
    text = subprocess.check_output(["zstd", "-dc", sibling(path, ".script.zst")], text=True)
    for entry in text.split("\n\n"):
        lines = entry.splitlines()
        headings = [line for line in lines if not line.startswith("\t")]
        if headings and event in headings[-1] and "prev_state=Z" not in headings[-1] \
                and "prev_state=X" not in headings[-1]:
            frames = [FRAME.fullmatch(line).groups() for line in lines if line.startswith("\t")]
            yield frames[::-1]


def our_stacks(command, path, *options):
    folded = run(command, "--root", "none", *options, *with_symbols(path)).folded()
    return {tuple(stack.split(";")) for stack in folded}


def program_functions(frames):
    """Libraries have several names for one function; the workload's own functions have one."""
    return tuple(re.sub(r"\(\w*\)$", "", name) for name, module in frames
                 if module.startswith(PROGRAMS) and name != "[unknown]")


def is_subsequence(part, whole):
    """perf cuts some C++ names short."""
    rest = iter(whole)
    return all(any(name == item or "<" in item and name.startswith(item) for name in rest)
               for item in part)


def is_perfs_mistake(frames):
    """In an exec it keeps the old program's mappings. On arm64 it may add a leaf's caller twice."""
    names = [name for name, _ in frames]
    return bool({"execlp", "__do_global_dtors_aux_fini_array_entry"} & set(names))


def check_user_stacks(path):
    ours = our_stacks("offcpu-fold", path, "-U", "--weight", "count")
    depth_of = defaultdict(int)
    for frames in perf_stacks(path, "sched:sched_switch"):
        user = [frame for frame in frames if frame[1] not in ("[kernel.kallsyms]", "[unknown]")]
        if not is_perfs_mistake(user):
            functions = program_functions(user)
            depth_of[functions] = max(depth_of[functions], len(user))
    depth_of.pop((), None)
    assert len(depth_of) > 1
    for functions, depth in depth_of.items():
        assert any(len(stack) >= depth and is_subsequence(functions, stack) for stack in ours), \
            functions


@each("dwarf.data")
def test_unwinding_is_at_least_as_deep_as_perfs(path):
    check_user_stacks(path)


@each("convoy-task.data")
def test_unwinding_cpp(path):
    check_user_stacks(path)


@each("system.data")
def test_frame_pointer_stacks(path):
    check_user_stacks(path)


@each("system.data")
def test_kernel_stacks_are_perfs(path):
    def kernel_part(frames):
        names = [name + "_[k]" for name, module in frames if module == "[kernel.kallsyms]"]
        return tuple(names[:-1] if names[-2:-1] == names[-1:] else names)

    theirs = {kernel_part(frames) for frames in perf_stacks(path, "sched:sched_switch")}
    ours = {stack for stack in our_stacks("offcpu-fold", path, "-K", "--weight", "count")
            if stack[0].endswith("_[k]") and SHARES_ADDRESS_WITH_A_MARK not in stack}
    assert len(ours) > 10
    assert ours <= theirs


@pytest.mark.parametrize("name", ["system", "full", "dwarf", "task-switch-events"])
@each("kallsyms")
def test_healthy_captures_have_no_symbol_findings(path, name):
    result = run("offcpu-fold", *with_symbols(path.with_name(name + ".data")))
    assert not SYMBOL_FINDINGS.findall(result.err)


@each("system.data")
def test_another_kernels_symbols_name_nothing(path):
    others = [p for p in path.parent.parent.glob("*/kallsyms") if p.parent != path.parent]
    for kallsyms in others:
        result = run("offcpu-fold", "-K", "--kallsyms", kallsyms, path)
        assert "[binary-mismatch]" in result.err
        assert set(re.findall(r"[^;]*_\[k\]", result.out)) == {"[kernel.kallsyms]_[k]"}


@each("buildid-all.data")
def test_a_build_id_cache_is_as_good_as_the_files(path, tmp_path):
    subprocess.check_call(["tar", "-xf", path.with_name("buildid-cache.tar.zst")], cwd=tmp_path)
    fold = ["offcpu-fold", "--comm", "^waiter$"]
    assert run(*fold, "--buildid-dir", tmp_path, path).out == run(*fold, *with_symbols(path)).out


@pytest.mark.parametrize("name", ["full", "dwarf"])
@each("kallsyms")
def test_a_pack_is_as_good_as_the_files(path, name, tmp_path):
    capture = path.with_name(name + ".data")
    run("trace-pack", "-o", tmp_path, *with_symbols(capture))
    for command in ["offcpu-fold", "--wakers", "--inline", "--lines"], ["lock-report"]:
        assert run(*command, "--pack", tmp_path, capture).raw \
            == run(*command, *with_symbols(capture)).raw
