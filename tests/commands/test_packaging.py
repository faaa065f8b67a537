"""The make targets for set-up and installing. packaging/check-install tries the package itself."""
import os
import subprocess

from support.skips import need_tools
from support.tools import BUILD, ROOT

COMMANDS = sorted(path.stem for path in (ROOT / "cmd").glob("*.c"))


def make(*arguments, **environment):
    return subprocess.run(["make", "-C", ROOT, *arguments], capture_output=True, text=True,
                          env={"PATH": os.environ["PATH"], **environment})


def stand_ins(folder, **scripts):
    """A PATH on which these scripts take the place of the real commands."""
    for name, script in scripts.items():
        path = folder / name.replace("_", "-")
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def machine_without_zstd(folder):
    """Its user is not root, and its apt-get only takes notes."""
    return stand_ins(
        folder, id="echo 1000", apt_cache="echo 'Candidate: 1'",
        sudo=f'echo sudo >> {folder}/log; exec "$@"',
        apt_get=f'echo "$*" >> {folder}/log; touch {folder}/installed',
        pkg_config=f"""[ -e {folder}/installed ] && echo -DFOUND_LATE && exit
                       case "$*" in *libzstd*) exit 1;; esac""")


def test_a_missing_library_is_named_with_its_packages(tmp_path):
    done = make(f"BUILD={tmp_path}/build", PATH=machine_without_zstd(tmp_path))
    assert done.returncode != 0
    assert "apt-get install libzstd-dev\n" in done.stderr
    assert "dnf install libzstd-devel\n" in done.stderr
    assert not (tmp_path / "log").exists()


def test_deps_installs_only_what_is_missing_before_the_same_run_builds(tmp_path):
    done = make("-j4", f"BUILD={tmp_path}", "deps", f"{tmp_path}/obj/libanalyze/base/error.o",
                PATH=machine_without_zstd(tmp_path))
    assert done.returncode == 0, done.stderr
    *_, privilege, install = (tmp_path / "log").read_text().splitlines()
    assert privilege == "sudo" and install.endswith("--no-install-recommends libzstd-dev")
    assert "-DFOUND_LATE" in done.stdout


def test_a_dry_run_installs_nothing(tmp_path):
    done = make("-n", f"BUILD={tmp_path}/build", "deps", PATH=machine_without_zstd(tmp_path))
    assert done.returncode == 0 and not (tmp_path / "log").exists()


def test_the_demo_has_all_the_names_that_its_report_needs():
    done = make("-s", "-o", "all", "-o", f"{BUILD}/demo.svg", f"BUILD={BUILD}", "demo")
    assert done.returncode == 0 and "copy_database" in done.stdout, done.stderr
    assert "libc" not in done.stdout + done.stderr


def test_uninstall_removes_what_install_put_and_nothing_else(tmp_path):
    settings = [f"BUILD={BUILD}", f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/tools"]
    prefix = tmp_path / "a stage/opt/tools"
    # -o takes what is built as it is.
    done = make("-o", "all", "-o", "man", "install", *settings)
    assert done.returncode == 0, done.stderr
    assert sorted(path.name for path in (prefix / "bin").iterdir()) == COMMANDS
    for command in COMMANDS:
        assert (prefix / f"share/man/man1/{command}.1").is_file()
        assert (prefix / f"share/bash-completion/completions/{command}").is_file()

    (prefix / "bin/other").touch()
    assert make("uninstall", *settings).returncode == 0
    assert [path.name for path in prefix.rglob("*") if not path.is_dir()] == ["other"]


def test_clang_compiles_the_inline_assembly(tmp_path):
    """`make fuzz` needs clang, and clang-tidy generates no code."""
    need_tools("clang")
    subprocess.run(["make", "CC=clang", "CFLAGS=-O1", f"BUILD={tmp_path}",
                    tmp_path / "obj/parsers/perf/decoder.o"], cwd=ROOT, check=True)
