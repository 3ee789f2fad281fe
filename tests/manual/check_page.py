"""Runs the commands of a Markdown page, in order, and compares their output with the page.

    check_page.py CHECKOUT BUILD SCRATCH PAGE

The commands share one bash, with `pipefail`, so `cd` and `export` last. It starts in a copy of the
checkout below SCRATCH, where `build` leads to BUILD. No `stillpoint` of BUILD is on the path until
the page puts it there. The first line of a fenced block says what the block is:

    ```sh               Commands, one a line; a final backslash continues one. Each must succeed.
    ```console          A command after each `$ `, and then all that it prints, errors included.
                        A line after `> ` is typed to it. It must succeed, unless the next command
                        is `echo $?`.
    ```LANG file=PATH   A file, which is written at this point, with any folders that it needs.
    ```LANG from=PATH   A quotation, which that file of the checkout must hold, at any indentation.
    ```sh not-run=WHY   Commands that no test can run, as with `sudo`. The reason, in quotes, is
                        printed with them.
    ```LANG             In any other language, an illustration. A block with none is an error.

In output and quotations, `...` stands for any text in a line, and alone for any number of lines.
A page with no commands fails.

`./dev` has built the checkout and started these tests, and would rebuild what they are using. So
the copy has Inputs/dev in its place, which says what it does for each command.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


class Fault(Exception):
    """Something wrong with the page: its line, and the cause."""


@dataclass
class Block:
    line: int
    language: str
    attributes: dict[str, str]
    lines: list[str]


@dataclass
class Step:
    line: int
    command: str
    typed: list[str] = field(default_factory=list)
    shown: list[str] | None = None
    writes_file: bool = False


def read_blocks(page: str) -> Iterator[Block]:
    lines = enumerate(page.splitlines(), 1)
    for number, line in lines:
        opening = re.fullmatch(r"( *)(`{3,}|~{3,})([^`]*)", line)
        if not opening:
            continue
        indent, fence, heading = opening.groups()
        if not heading.strip():
            raise Fault(number, "this block names no language; use sh, console or text")
        language, *words = shlex.split(heading)
        block = Block(number, language, dict(word.partition("=")[::2] for word in words), [])
        for _, line in lines:
            if line.strip() == fence:
                break
            block.lines.append(line.removeprefix(indent))
        else:
            raise Fault(number, "this block does not end")
        yield block


def read_commands(block: Block) -> list[Step]:
    steps: list[Step] = []
    for number, line in enumerate(block.lines, block.line + 1):
        if steps and steps[-1].command.endswith("\\"):
            steps[-1].command += "\n" + line
        elif block.language == "sh":
            if line.strip() and not line.lstrip().startswith("#"):
                steps.append(Step(number, line))
        elif line.startswith("$ "):
            steps.append(Step(number, line[2:], shown=[]))
        elif not steps or steps[-1].shown is None:
            raise Fault(number, "a console block starts with `$ `")
        elif line.startswith("> "):
            steps[-1].typed.append(line[2:])
        else:
            steps[-1].shown.append(line)
    return steps


def pattern_of(lines: list[str]) -> str:
    return "".join(
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.rstrip().split("..."))) + r"[ \t]*\n"
        for line in lines
    )


def check_quotation(block: Block, source: Path) -> None:
    if not source.is_file():
        raise Fault(block.line, f"there is no {source}")
    text = "".join(line.strip() + "\n" for line in source.read_text().splitlines())
    if not re.search("^" + pattern_of([line.strip() for line in block.lines]), text, re.MULTILINE):
        raise Fault(block.line, f"{source} does not hold this quotation")


def read_steps(page: str, checkout: Path) -> list[Step]:
    steps = []
    for block in read_blocks(page):
        match list(block.attributes.items()):
            case [("file", path)]:
                write = shlex.join(["install", "-D", "-m644", "/dev/stdin", path])
                steps.append(Step(block.line, write, block.lines, [], True))
            case [("from", path)]:
                check_quotation(block, checkout / path)
            case [("not-run", reason)] if reason:
                print(f"not run, line {block.line}: {reason}", *block.lines, sep="\n  ")
            case [] if block.language in ("sh", "console"):
                steps += read_commands(block)
            case [] if block.language in ("bash", "shell", "shell-session", "zsh"):
                raise Fault(block.line, "commands go in a block marked sh or console")
            case []:
                pass
            case _:
                raise Fault(block.line, "a block takes one of file=, from= and not-run=")
    if all(step.writes_file for step in steps):
        raise Fault(1, "the page has no commands")
    return steps


def copy_checkout(checkout: Path, build: Path, copy: Path) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        return [
            name
            for name in names
            if name == ".git"
            or Path(folder, name) in (build, copy.parent, checkout / "build")
            or os.path.exists(Path(folder, name, "CMakeCache.txt"))
        ]

    shutil.copytree(checkout, copy, symlinks=True, ignore=left_out)
    (copy / "build").symlink_to(build)
    shutil.copy(Path(__file__).parent / "Inputs" / "dev", copy / "dev")


def may_fail(steps: list[Step], index: int) -> bool:
    return index + 1 < len(steps) and steps[index + 1].command.strip() == "echo $?"


def run_steps(steps: list[Step], build: Path, copy: Path, records: Path) -> None:
    """Leaves N.out and N.status in `records` for each step that ran."""
    script = ["set -o pipefail"]
    for index, step in enumerate(steps):
        (records / f"{index}.in").write_text("".join(line + "\n" for line in step.typed))
        record = shlex.quote(str(records / str(index)))
        script += [
            f"{{ {step.command}\n}} <{record}.in >{record}.out 2>&1",
            f"page_status=$?; echo $page_status >{record}.status",
            "(exit $page_status)" + ("" if may_fail(steps, index) else " || exit"),
        ]
    (records / "page.sh").write_text("\n".join(script) + "\n")
    path = [folder for folder in os.get_exec_path() if Path(folder).resolve() != build]
    environment = {**os.environ, "PATH": os.pathsep.join(path)}
    subprocess.run(["bash", records / "page.sh"], cwd=copy, env=environment, check=False)


def check_steps(steps: list[Step], records: Path) -> None:
    for index, step in enumerate(steps):
        if not (records / f"{index}.status").exists():
            raise Fault(step.line, f"the shell ended at `{step.command}`")
        status = int((records / f"{index}.status").read_text())
        output = (records / f"{index}.out").read_text(errors="replace")
        if output and not output.endswith("\n"):
            output += "\n"
        if status and not may_fail(steps, index):
            raise Fault(step.line, f"`{step.command}` failed with status {status}:\n{output}")
        if step.shown is not None and not re.fullmatch(pattern_of(step.shown), output):
            raise Fault(step.line, f"`{step.command}` printed something else:\n{output}")
        print(f"$ {step.command}\n{output}", end="")


def main() -> int:
    checkout, build, scratch, page = (Path(argument).resolve() for argument in sys.argv[1:])
    copy, records = scratch / "stillpoint", scratch / "records"
    try:
        steps = read_steps(page.read_text(), checkout)
        records.mkdir(parents=True)
        copy_checkout(checkout, build, copy)
        run_steps(steps, build, copy, records)
        check_steps(steps, records)
    except Fault as fault:
        print(f"{page}:{fault.args[0]}: {fault.args[1]}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
