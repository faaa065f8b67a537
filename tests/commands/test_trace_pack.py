"""trace-pack, and reading with --pack once the originals are gone."""
import json
import os
import shutil

import pytest

from support.binaries import by_build_id, functions, library, split_debug
from support.scene import KERNEL_BASE, PID, Scene, finding_ids
from support.tools import TESTDATA, bundled, run


@pytest.fixture
def machine(tmp_path):
    """Holds all that the recording machine had."""
    (tmp_path / "machine").mkdir()
    return tmp_path / "machine"


def record(tmp_path, machine, name="work", **options):
    scene = Scene(tmp_path)
    scene.add_sample(scene.load(library(machine / "app", functions(name)), **options)[name])
    return scene


def packed_names(pack):
    return sorted(path.name.split("-", 1)[-1] for path in pack.iterdir())


def test_the_output_is_the_same_after_the_originals_are_gone(tmp_path, machine):
    scene, pack = Scene(tmp_path), tmp_path / "pack"
    app = library(machine / "app", functions("main"), "-g")
    lib = library(machine / "lib.so", functions("hidden"), "-g", "-fvisibility=hidden")
    split_debug(lib, by_build_id(machine / "usr/lib/debug", lib.build_id, ".debug"))
    (machine / "kallsyms").write_text(f"{KERNEL_BASE:x} T _text\n{KERNEL_BASE + 16:x} T schedule\n")
    (machine / f"perf-{PID}.map").write_text("1000 100 compiled\n")
    scene.map_kernel()
    scene.map("//anon", 0x1000, 0x1000)
    scene.load(library(machine / "untouched.so", functions("idle")), base=1 << 33)
    hidden = scene.load(lib, base=1 << 32, with_id=True)["hidden"]
    scene.add_sample(scene.load(app)["main"], 0x1010, hidden, kernel=[KERNEL_BASE + 20])

    symbols = ["--symfs", machine, "--kallsyms", machine / "kallsyms"]
    styles = [[], ["--inline", "--lines", "--addrs"]]
    before = [scene.fold(*symbols, *style) for style in styles]
    assert before[0].out == "main;compiled_[j];hidden;schedule_[k] 1\n"
    assert "packed 5 files" in scene.run("trace-pack", *symbols, "-o", pack).err
    assert packed_names(pack) == [
        "app", "kallsyms", "lib.so", "lib.so.debug", "pack.json", f"perf-{PID}.map"]

    shutil.rmtree(machine)
    library(machine / "app", functions("rebuilt"))
    moved = pack.rename(tmp_path / "moved")
    assert [scene.fold("--pack", moved, *style) for style in styles] == before


@pytest.mark.parametrize("command", [["offcpu-fold", "--wakers"], ["wall-fold"], ["lock-report"]])
def test_a_real_capture(tmp_path, command):
    run("trace-pack", "-o", tmp_path, *bundled("convoy.data"))
    assert run(*command, "--pack", tmp_path, TESTDATA / "captures" / "convoy.data").raw \
        == run(*command, *bundled("convoy.data")).raw


def test_one_pack_holds_before_and_after(tmp_path, machine):
    scenes = {}
    for name in "before", "after":
        (tmp_path / name).mkdir()
        scenes[name] = record(tmp_path / name, machine, name, with_id=True)
        scenes[name].run("trace-pack", "-o", tmp_path / "pack")
    shutil.rmtree(machine)
    for name, scene in scenes.items():
        assert scene.stacks("--pack", tmp_path / "pack") == {name}


def test_builds_without_ids_that_share_an_inode_are_kept_apart(tmp_path, machine):
    scenes = {}
    for name in "before", "after":
        (tmp_path / name).mkdir()
        scenes[name] = record(tmp_path / name, machine, name, inode=0, base=len(name) << 32)
        scenes[name].run("trace-pack", "-o", tmp_path / "pack")
    shutil.rmtree(machine)
    assert scenes["before"].stacks("--pack", tmp_path / "pack") == {"before"}


def test_the_wrong_binary_is_not_packed(tmp_path, machine):
    scene = record(tmp_path, machine, with_id=True)
    library(machine / "app", functions("rebuilt"))
    result = scene.run("trace-pack", "--strict", "-o", tmp_path / "pack", status=3)
    assert finding_ids(result) == ["binary-mismatch"]
    assert packed_names(tmp_path / "pack") == ["pack.json"]


def test_recorded_paths_lead_no_write_outside(tmp_path, machine):
    scene = record(tmp_path, machine, path=f"/../../..{machine}/../machine/app")
    os.mkfifo(machine / "fifo")
    scene.map(machine / "fifo", 0x1000, 0x1000)
    scene.add_sample(0x1010)
    scene.save()
    before = set(tmp_path.rglob("*"))
    scene.run("trace-pack", "-o", tmp_path / "pack")
    added = set(tmp_path.rglob("*")) - before
    assert added == {tmp_path / "pack", *(tmp_path / "pack").iterdir()}
    assert packed_names(tmp_path / "pack") == ["app", "pack.json"]


def test_a_link_in_the_pack_is_replaced_not_followed(tmp_path, machine):
    scene, victim = record(tmp_path, machine), tmp_path / "victim"
    scene.run("trace-pack", "-o", tmp_path / "pack")
    stored, = (tmp_path / "pack").glob("*-app")
    victim.write_text("precious")
    stored.unlink()
    stored.symlink_to(victim)
    scene.run("trace-pack", "-o", tmp_path / "pack")
    assert victim.read_text() == "precious"


def test_a_pack_that_was_not_finished_is_refused_until_it_is(tmp_path, machine):
    scene, pack = record(tmp_path, machine), tmp_path / "pack"
    run("trace-pack", "-o", pack, scene.save(), tmp_path / "absent.data", status=1)
    assert "did not finish" in scene.fold("--pack", pack, status=1).err
    scene.run("trace-pack", "-o", pack)
    shutil.rmtree(machine)
    assert scene.stacks("--pack", pack) == {"work"}


def test_a_failure_leaves_an_older_pack_as_it_was(tmp_path, machine):
    record(tmp_path, machine, "before", with_id=True).run("trace-pack", "-o", tmp_path / "pack")
    index = (tmp_path / "pack" / "pack.json").read_text()
    after = record(tmp_path, machine, "after", with_id=True).save()
    run("trace-pack", "-o", tmp_path / "pack", after, tmp_path / "absent.data", status=1)
    assert (tmp_path / "pack" / "pack.json").read_text() == index


def test_a_folder_with_other_things_is_refused(tmp_path, machine):
    assert "neither empty nor a pack" in record(tmp_path, machine).run(
        "trace-pack", "-o", machine, status=1).err
    assert os.listdir(machine) == ["app"]


@pytest.mark.parametrize("index, cause", [
    (json.dumps({"format": "offcpu-tools pack", "version": 2}), "format version 2"),
    ('{"format": "offcpu-tools pack", "version": 1, "fil', "damaged"), ("[]", "damaged")])
def test_an_unreadable_index(tmp_path, machine, index, cause):
    (machine / "pack.json").write_text(index)
    assert cause in record(tmp_path, machine).fold("--pack", machine, status=1).err


def test_text_has_nothing_to_pack(tmp_path):
    result = run("trace-pack", "-o", tmp_path / "pack", TESTDATA / "captures" / "waits.script.zst",
                 status=1)
    assert "perf script text" in result.err
    assert not (tmp_path / "pack").exists()


def test_the_folder_is_required():
    assert "-o" in run("trace-pack", *bundled("task.data"), status=2).err
