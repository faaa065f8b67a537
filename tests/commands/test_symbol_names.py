"""How addresses become names: spelling, address spaces, generated code and source lines."""
import re

import pytest

from support.binaries import build, functions, library, tool
from support.scene import BASE, PID, Scene, finding_ids
from support.synth import Capture
from support.tools import run

SPELLINGS = {
    "_ZN1QIFviEE3popEl": "Q<void (int)>::pop",
    "_ZN1WclEi": "W::operator()",
    "_ZN12_GLOBAL__N_13runEv": "(anonymous namespace)::run",
    "_ZNK5Table4sizeEv.cold": "Table::size",
    "_Z3maxIiET_S0_S0_": "max<int>",
    "_ZZ4mainENKUliE_clEi": "main::{lambda(int)#1}::operator()",
    "_ZN3app29Arr$LT$$u5b$u8$u3b$4$u5d$$GT$4fill17h0123456789abcdefE": "app::Arr<[u8:4]>::fill",
    "_ZN3app4wait17h0123456789abcdefE.llvm.123": "app::wait",
    "_RNvNtCs1234_3app5store5fetch": "app::store::fetch",
    "_Znot_mangled": "_Znot_mangled",
    "main.(*Server).Serve": "main.(*Server).Serve",
    "helper.constprop.0": "helper.constprop.0",
}
PERFS_SPELLINGS = {
    "Q<void (int)>::pop(long)": "Q<void (int)>::pop",
    "W::operator()(int)": "W::operator()",
    "W::operator()": "W::operator()",
    "(anonymous namespace)::run()": "(anonymous namespace)::run",
    "T::get(void (*)(int)) const [clone .isra.0]": "T::get",
    "Arr<[u8; 4]>::fill": "Arr<[u8: 4]>::fill",
    "app::wait::h0123456789abcdef": "app::wait",
    "read@@GLIBC_2.2.5": "read",
    "read@plt": "read@plt",
    "__GI___poll": "__poll",
}
INLINING = """#line 1 "src/work.c"
static inline __attribute__((always_inline)) void inner(void)
{
    __asm__ volatile(".globl spot\\nspot: .skip 16");
}
static inline __attribute__((always_inline)) void middle(void)
{
    inner();
}
void outer(void)
{
    middle();
}
"""


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


def script(*frames):
    """One sample as perf script prints it; the frames are root first."""
    lines = [f"\t{address:x} {text}\n" for address, text in reversed(frames)]
    return "app 7 [000] 1.000000: 1 cpu-clock:\n" + "".join(lines) + "\n"


def fold_text(text, *options):
    return set(run("oncpu-fold", "--root", "none", *options, stdin=text).folded())


def test_symbols_are_demangled_and_tidied(scene, tmp_path):
    at = scene.load(library(tmp_path / "lib.so", functions(*SPELLINGS)))
    scene.add_sample(*(at[symbol] for symbol in SPELLINGS))
    assert scene.stacks() == {";".join(SPELLINGS.values())}


def test_names_in_text_are_tidied_alike():
    text = script(*((0x10 * n, f"{name}+0x1c (/app)") for n, name in enumerate(PERFS_SPELLINGS)))
    assert fold_text(text) == {";".join(PERFS_SPELLINGS.values())}


def test_text_keeps_modules_and_kinds():
    text = script((1, "[unknown] ([unknown])"), (2, "[unknown] (/lib/libx.so (deleted))"),
                  (3, "Lcom/App;::run(int)+0x1 (/tmp/perf-7.map)"),
                  (0xffffffff81000010, "schedule+0x1 ([kernel.kallsyms])"))
    assert fold_text(text) == {"[unknown];[libx.so];Lcom/App:::run(int)_[j];schedule_[k]"}


def test_inlined_frames_in_text_show_on_request():
    text = script((1, "outer+0x1 (/app)"), (1, "inner+0x1 (inlined)"), (2, "leaf+0x1 (/app)"))
    assert fold_text(text) == {"outer;leaf"}
    assert fold_text(text, "--inline") == {"outer;inner_[i];leaf"}


def test_a_name_that_explodes_is_left_mangled(scene, tmp_path):
    bomb = "_Z1fI1AIiiE" + "".join(f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    bomb += "Evv"
    scene.add_sample(scene.load(library(tmp_path / "lib.so", functions(bomb)))[bomb])
    assert scene.stacks() == {bomb}


def test_the_public_alias_wins(scene, tmp_path):
    source = """
        void __libc_read(void) { __asm__(".skip 16"); }
        static void __GI___read(void) __attribute__((alias("__libc_read"), used));
        void read(void) __attribute__((weak, alias("__libc_read")));
        void __libc_free(void) { __asm__(".skip 16"); }
        void release(void) __attribute__((alias("__libc_free")));
        __asm__(".symver __libc_free, old@V1");
    """
    (tmp_path / "versions").write_text("V1 { global: *; };")
    binary = library(tmp_path / "lib.so", source, "-w", f"-Wl,--version-script={tmp_path}/versions")
    at = scene.load(binary)
    scene.add_sample(at["__libc_read"], at["__libc_free"])
    assert scene.stacks() == {"read;release"}


def test_a_return_address_belongs_to_its_call(scene, tmp_path):
    source = "".join(f".type {n}, %function\n{n}: .skip 16\n.size {n}, 16\n" for n in "ab")
    start_of_b = scene.load(library(tmp_path / "lib.so", source, language="assembler"))["b"] - 4
    scene.add_sample(start_of_b, start_of_b)
    assert scene.stacks() == {"a;b"}


def test_a_gap_between_symbols_takes_no_neighbours_name(scene, tmp_path):
    binary = library(tmp_path / "lib.so", functions("public") + """
        __attribute__((used)) static void private(void) { __asm__(".skip 16"); }""")
    tool("strip", binary.path)
    at = scene.load(binary, inode=0)
    scene.add_sample(at["public"], at["private"], 0x1234)
    result = scene.fold()
    assert set(result.folded()) == {"public;[lib.so];[unknown]"}
    assert "stripped file, so some frames lack names for 100% of the samples: lib.so" in result.err


def test_stubs_are_named_after_their_targets(scene, tmp_path):
    binary = library(tmp_path / "lib.so", "void a(void), b(void); void f(void) { a(); b(); }")
    stubs = re.findall(r"^(\w+) <(\w@plt)>:", tool("objdump", "-d", binary.path), re.MULTILINE)
    scene.load(binary)
    scene.add_sample(*(BASE + int(address, 16) + 4 for address, _ in stubs))
    assert len(stubs) == 2
    assert scene.stacks() == {";".join(name for _, name in stubs)}


def test_a_module_cannot_pass_for_a_state_or_split_a_frame(scene):
    scene.map("/absent/running", 0x1000, 0x1000)
    scene.map("/absent/a;b\x1b", 0x2000, 0x1000)
    scene.add_sample(0x2010, 0x1010)
    assert scene.stacks() == {"[a:b\\x1b];[./running]"}


@pytest.mark.parametrize("flags", [["-no-pie"], ["-pie", "-fPIE"], ["-Wl,-z,noseparate-code"]])
def test_every_layout_of_an_executable(scene, tmp_path, flags):
    program = build(tmp_path / "app", functions("main", "work"), *flags)
    at = scene.load(program, base=0 if "-no-pie" in flags else BASE)
    scene.add_sample(at["main"], at["work"])
    result = scene.fold()
    assert (result.out, result.err) == ("main;work 1\n", "")


def test_addresses_follow_fork_exec_and_mmap(scene, tmp_path):
    first, second = (library(tmp_path / f"{name}.so", functions(name)) for name in ("one", "two"))
    address, child = scene.load(first)["one"], PID + 1
    scene.fork(child)
    scene.load(second)
    for pid in PID, child, child:
        scene.add_sample(address, pid=pid)
    scene.exec(child)
    for _ in range(4):
        scene.add_sample(address, pid=child)
    scene.load(second, pid=child)
    for _ in range(8):
        scene.add_sample(address, pid=child)
    assert scene.fold().folded() == {"two": 1 + 8, "one": 2, "[unknown]": 4}


def test_a_mapping_splits_the_one_it_lands_in(scene, tmp_path):
    at = scene.load(library(tmp_path / "lib.so", functions("a", "b", "c", padding=0x2000)))
    scene.add_sample(at["a"], at["b"], at["c"])
    scene.map("/absent/data", at["b"] & ~0xfff, 0x1000, protection=3)
    scene.add_sample(at["a"], at["b"], at["c"])
    assert scene.stacks() == {"a;b;c", "a;[unknown];c"}


def test_generated_code_is_named_from_its_map(scene, tmp_path):
    (tmp_path / f"perf-{PID}.map").write_bytes(
        b"\xef\xbb\xbf1000 100 old\r\n0x2000 0x100 void App.run(int, long)\r\n"
        b"nonsense\n1010 20 JS:*new app.js:1\n30")
    scene.map("//anon", 0x1000, 0x3000)
    scene.fork(PID + 1)
    scene.add_sample(0x1008, 0x2008, 0x1018, pid=PID + 1)
    assert scene.stacks("--symfs", tmp_path) == {
        "old_[j];void App.run(int, long)_[j];JS:*new app.js:1_[j]"}

    without_map = scene.fold()
    assert without_map.out == "[jit]_[j];[jit]_[j];[jit]_[j] 1\n"
    assert finding_ids(without_map) == ["unresolved-symbols"]
    assert "--perf-basic-prof" in without_map.err


def test_interpreted_javascript_gets_a_hint(scene, tmp_path):
    names = "Builtins_InterpreterEntryTrampoline", "wait"
    at = scene.load(library(tmp_path / "node", functions(*names)))
    scene.add_sample(*(at[name] for name in names))
    assert "--interpreted-frames-native-stack" in scene.fold().err


@pytest.mark.parametrize("flags", [["-gdwarf-4"], ["-gdwarf-5", "-gz"]])
def test_inline_frames_lines_and_addresses(scene, tmp_path, flags):
    binary = library(tmp_path / "lib.so", INLINING,
                     "-O2", *flags)
    scene.add_sample(scene.load(binary)["spot"])
    assert scene.stacks() == {"outer"}
    assert scene.stacks("--inline") == {"outer;middle_[i];inner_[i]"}
    assert scene.stacks("--lines") == {"outer (work.c:11)"}
    assert scene.stacks("--inline", "--lines") == {
        "outer (work.c:11);middle (work.c:7)_[i];inner (work.c:3)_[i]"}
    assert scene.stacks("--addrs") == {f"outer@{binary.symbols['spot'] + 4:#x}"}


def test_branch_records_give_the_user_stack(tmp_path):
    scene = Scene(tmp_path, branches=True)
    at = scene.load(library(tmp_path / "lib.so", functions("main", "serve", "leaf")))
    calls = [(at["main"], at["serve"] - 4), (at["serve"], at["leaf"] - 4)]
    scene.add_sample(at["leaf"], calls=calls)
    assert scene.stacks() == {"main;serve;leaf"}


@pytest.mark.parametrize("waiter, command, findings", [
    (0x1010, "java App", ["unresolved-symbols"]), (0x1110, "java App", []),
    (0x1010, "java -Xcomp App", [])])
def test_a_wait_in_interpreted_java_is_reported(tmp_path, waiter, command, findings):
    scene = Scene(tmp_path, command=command)
    scene.map("//anon", 0x1000, 0x1000)
    (tmp_path / f"perf-{PID}.map").write_text("1000 100 Interpreter\n1100 100 void App.run()\n")
    scene.add_sample(0x1020, waiter)
    result = scene.fold("--symfs", tmp_path)
    assert finding_ids(result) == findings
    assert ("-Xcomp" in result.err) == bool(findings)


def test_deferred_user_stacks_join_their_samples(tmp_path):
    capture = Capture("""
        0 sw a S>idle cookie=1 [nap_[k]] / 10 sw idle R>a / 11 sw a S>idle cookie=1 [io_[k]]
        31 sw idle R>a / 32 a deferred 1 [main;first]
        40 sw a S>idle cookie=2 [nap_[k]] / 80 sw idle R>a / 81 a deferred 2 [main;second]
        90 sw a S>idle cookie=3 [nap_[k]] / 170 sw idle R>a""")
    assert run("offcpu-fold", "--no-state", *capture.write(tmp_path)).folded() == {
        "a;main;first;nap_[k]": 10, "a;main;first;io_[k]": 20, "a;main;second;nap_[k]": 40,
        "a;nap_[k]": 80}


def test_thousands_of_deferred_stacks_add_up_when_they_are_merged(tmp_path):
    rounds = "\n".join(
        f"{10 * i + 1} a sample cookie={i + 1} [fault_[k]]"
        f" / {10 * i + 2} sw a S>idle cookie={i + 1} [nap_[k]] / {10 * i + 7} sw idle R>a"
        f" / {10 * i + 8} a deferred {i + 1} [main;f{i % 2}]" for i in range(5000))
    capture = Capture(rounds).write(tmp_path)
    for wakers in [], ["--wakers"]:
        assert run("offcpu-fold", "--no-state", *wakers, *capture).folded() == {
            "a;main;f0;nap_[k]": 12500, "a;main;f1;nap_[k]": 12500}
    assert run("oncpu-fold", *capture).folded() == {
        "a;main;f0;fault_[k]": 2500, "a;main;f1;fault_[k]": 2500}
