"""Small ELF files built for a test, and what binutils says about them."""
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

PAGE = 0x1000


def tool(*words, stdin=None):
    return subprocess.run([str(word) for word in words], input=stdin, text=True, check=True,
                          stdout=subprocess.PIPE).stdout


@dataclass(frozen=True)
class Binary:
    """Read once, so that it goes on describing a file that a test then changes."""
    path: Path
    symbols: dict  # addresses by name
    build_id: bytes
    code_offset: int  # of the code's first page, as a loader would map it
    code_address: int
    code_length: int
    device: int
    inode: int

    @staticmethod
    def read(path):
        rows = (line.split() for line in tool("readelf", "-sW", path).splitlines())
        symbols = {row[-1]: int(row[1], 16) for row in rows
                   if len(row) >= 8 and row[0][:-1].isdigit() and row[6] != "UND"}
        build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))
        code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", tool("readelf", "-lW", path))
        offset, address, size = (int(field, 16) for field in code.groups()) if code else (0, 0, 1)
        slack, status = offset % PAGE, path.stat()
        return Binary(path, symbols, bytes.fromhex(build_id[1] if build_id else ""),
                      offset - slack, address - slack, -(-(slack + size) // PAGE) * PAGE,
                      status.st_dev, status.st_ino)


def build(path, source, *flags, language="c", compiler="gcc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    tool(compiler, "-x", language, "-", "-o", path, "-Wl,--build-id", *flags, stdin=source)
    return Binary.read(path)


def library(path, source, *flags, **options):
    return build(path, source, "-shared", "-fPIC", "-nostdlib", *flags, **options)


def functions(*names, padding=0):
    """C source for functions with exactly these symbols."""
    return "".join(
        f'void f{number}(void) __asm__("\\"{name}\\"");\n'
        f'void f{number}(void) {{ __asm__(".skip {16 + padding}"); }}\n'
        for number, name in enumerate(names))


def split_debug(binary, debug_path, link=False):
    """Strips `binary` in place."""
    debug_path.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", binary.path, debug_path)
    tool("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_path}"] * link, binary.path)


def by_build_id(root, build_id, suffix=""):
    digits = build_id.hex()
    return root / ".build-id" / digits[:2] / (digits[2:] + suffix)


def place(source, target):
    """Moves a file, making the folders on the way."""
    target.parent.mkdir(parents=True, exist_ok=True)
    return source.rename(target)
