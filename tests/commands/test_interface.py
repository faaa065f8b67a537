"""The options that each command takes, its --help, its man page and its completion agree."""
import re
import shlex
import subprocess

import pytest
from support.tools import BIN, BUILD, ROOT, run

COMMANDS = sorted(path.stem for path in (ROOT / "cmd").glob("*.c"))
COMPLETION = ROOT / "packaging/completion.bash"
each_command = pytest.mark.parametrize("command", COMMANDS)


def help_options(command):
    """{long option: (short option, argument)}, each "" if there is none."""
    pattern = r"^(?:  (-\w), | {6})(--[\w-]+)(?: (\S+))?"
    found = re.findall(pattern, run(command, "--help").out, re.MULTILINE)
    return {name: (letter, argument) for letter, name, argument in found}


def choices_of(argument):
    """Lower case stands for itself, as in text|json; upper case, as in PIXELS|N%, does not."""
    return argument.split("|") if "|" in argument and argument.islower() else []


def page(name):
    return (BUILD / f"man/{name}.scd").read_text()


def page_options(command):
    """The same, from the lines that begin an entry."""
    options = {}
    for line in re.findall(r"^\*-.*(?=\n\t)", page(f"{command}.1"), re.MULTILINE):
        pattern = r"(?:\*(-\w)\*, )?\*(--[\w-]+)\*(?: (\S+))?"
        for letter, name, argument in re.findall(pattern, line):
            options[name] = (letter, re.sub(r"[*_\\]|,$", "", argument))
    return options


def complete(command, *words):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        read -ra registration < <(complete -p "${1##*/}")
        "${registration[-2]}" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}" """
    return subprocess.run(["bash", "-c", script, COMPLETION, BIN / command, *words],
                          check=True, capture_output=True, text=True).stdout.split()


@each_command
def test_the_page_has_the_options_of_help(command):
    def shape(options):
        return {name: (letter, bool(argument), choices_of(argument))
                for name, (letter, argument) in options.items()}
    assert shape(page_options(command)) == shape(help_options(command))


@each_command
def test_the_options_of_help_are_taken(command):
    options = help_options(command)
    flags = [spelling for name, (letter, argument) in options.items() if not argument
             for spelling in (name, letter) if spelling]
    choices = [f"{name}={choice}" for name, (_, argument) in options.items()
               for choice in choices_of(argument)]
    assert run(command, *flags, *choices, "--help").out.startswith(f"Usage: {command} ")
    for name, (_, argument) in options.items():
        assert not argument or "needs a value" in run(command, name, status=2).err


@each_command
def test_examples_use_real_options(command):
    examples = run(command, "--help").out.split("Examples:")[1].split("\n\n")[0]
    examples += "".join(re.findall(r"```(.*?)```", page(f"{command}.1").split("# EXAMPLES")[1],
                                   re.DOTALL))
    uses = 0
    for line in examples.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split, known = True, None
        for word in lexer:
            if word in COMMANDS:
                known = {spelling for name, (letter, _) in help_options(word).items()
                         for spelling in (name, letter)}
                uses += word == command
            elif word[:1] in "|;&()":
                known = None
            elif known and re.match(r"--?[a-zA-Z]", word):
                assert (word.split("=")[0] if word.startswith("--") else word[:2]) in known, line
    assert uses


@each_command
def test_help_fits_a_terminal(command):
    assert max(map(len, run(command, "--help").out.splitlines())) <= 100


@each_command
def test_completion_offers_options_and_their_choices(command):
    options = help_options(command)
    assert complete(command, "-") == list(options)
    for name, (_, argument) in options.items():
        if "|" in argument:
            assert complete(command, name, "") == choices_of(argument)


def test_completion_narrows_down():
    assert complete("wait-hist", "--mer") == ["--merge"]
    assert complete("wait-hist", "--of", "bl") == ["blocked", "block-io"]
    assert complete("wait-hist", "--format", "=", "j") == ["json"]
    assert complete("wait-hist", "--format", "=") == ["text", "tsv", "json", "svg"]
    assert complete("wait-hist", "-o", "--") == []
    assert complete("offcpu-fold", "--reason", "disk,p") == ["disk,pipe", "disk,poll"]
    assert complete("offcpu-fold", "--state", "un") == ["unsplit", "uncertain"]
    assert complete("flamesvg", "--colors", "j") == ["java", "js"]


def test_the_overview_lists_every_command():
    assert set(re.findall(r"^\*([\w-]+)\*\(1\)$", page("offcpu-tools.7"), re.M)) == set(COMMANDS)
