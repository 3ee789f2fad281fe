"""What the campaigns share: running commands, and compiling one module by both back ends."""

import shlex
import subprocess
from pathlib import Path
from typing import Sequence

Command = Sequence["str | Path"]


class Failure(Exception):
    """A command failed, or the two back ends disagree."""


def execute(command: Command, seconds: float = 600) -> bytes:
    result = subprocess.run(command, capture_output=True, timeout=seconds)
    if result.returncode:
        raise Failure(f"exit status {result.returncode} from {shlex.join(map(str, command))}\n"
                      + (result.stdout[-500:] + result.stderr[:1000]).decode(errors="replace"))
    return result.stdout


def by_us(module: Path, *options: str) -> Path:
    result = module.with_suffix(".ours.o")
    execute(["stillpoint", "compile", "--backend=native", *options, module, "-o", result])
    return result


def by_llc(module: Path, *options: str) -> Path:
    result = module.with_suffix(".llc.o")
    execute(["llc", "-filetype=obj", "-relocation-model=pic", *options, module, "-o", result])
    return result


def link(first: Path, *rest: "str | Path") -> Path:
    program = first.with_suffix("")
    execute(["clang++", "-fuse-ld=lld", "--rtlib=compiler-rt", "--unwindlib=libgcc",
             first, *rest, "-o", program])
    return program
