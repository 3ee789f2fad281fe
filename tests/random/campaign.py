"""Runs random programs while their objects move, and compares with a heap that never moves."""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from generate import add_program_options, generate, positive, recipe_of

HERE = Path(__file__).resolve().parent
# The reference needs the sanitizers that programs get: their qsort compares more often.
CLANG = ["clang", "-fuse-ld=lld", *shlex.split(os.environ.get("LDFLAGS", ""))]
EMULATOR = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
REWRITERS = {
    "ours": ["stillpoint", "rewrite"],
    "llvm": ["opt", "-passes=rewrite-statepoints-for-gc"],
}


class Failure(Exception):
    pass


@dataclass
class Outcome:
    allocations: int = 0
    failure: str = ""


class Trial:
    """One seed's commands, run in its own folder and recorded so that a person can repeat them."""

    def __init__(self, folder: Path, timeout: int) -> None:
        self.folder = folder
        self.timeout = timeout
        self.commands: list[str] = []

    def execute(self, *command: str) -> "subprocess.CompletedProcess[str]":
        self.commands.append(shlex.join(command))
        try:
            result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True,
                                    errors="replace", timeout=self.timeout)
        except subprocess.TimeoutExpired:
            raise Failure(f"no end after {self.timeout} s") from None
        if result.returncode:
            raise Failure(f"exit status {result.returncode}\n{result.stderr[:1500]}".rstrip())
        return result


def build(trial: Trial, options: argparse.Namespace, level: str, flags: list[str],
          libraries: list[str]) -> None:
    """With a rewriter of its own, the level is that of llc alone."""
    module = "program.ll"
    if options.rewriter:
        trial.execute(*REWRITERS[options.rewriter], module, "-o", "explicit.bc")
        module = "explicit.bc"
        flags += ["--collector=external"]
    if options.llc:
        trial.execute("llc", module, f"-O{level}", "-relocation-model=pic", "-filetype=obj",
                      "-o", "program.o")
        module = "program.o"
    trial.execute("stillpoint", "build", module, "--check", *flags, *libraries,
                  "-O0" if options.rewriter else f"-O{level}", "-o", "program")


def try_seed(options: argparse.Namespace, scratch: Path, seed: int) -> Outcome:
    folder = scratch / f"seed-{seed}"
    folder.mkdir()
    for name, reference in ("program.ll", False), ("reference.ll", True):
        (folder / name).write_text(generate(seed, recipe_of(options), reference))
    libraries = ["-lm"] + ["-l:libstdc++.so.6"] * ("invokes" in options.features)
    clang = [*CLANG, "reference.ll", str(scratch / "heap.o"), *libraries]
    trial, outcome = Trial(folder, options.timeout), Outcome()
    try:
        trial.execute(*clang, "-O0", "-o", "reference")
        expected = trial.execute("./reference")
        outcome.allocations = int(expected.stderr.split()[0])
        (folder / "expected.txt").write_text(expected.stdout)
        for level, flags in product(options.levels, options.flags or [""]):
            trial.commands.clear()
            if options.self_check:
                trial.execute(*clang, f"-O{level}", "-o", "program")
            else:
                build(trial, options, level, shlex.split(flags), libraries)
            run = trial.execute("env", "SP_STRESS=1", *EMULATOR * options.aarch64, "./program")
            if run.stdout != expected.stdout:
                raise Failure("the output differs from expected.txt")
    except Failure as failure:
        kept = options.keep.resolve() / folder.name
        shutil.copytree(folder, kept, dirs_exist_ok=True)
        shutil.copy(scratch / "heap.o", kept)
        steps = " && ".join([shlex.join(["cd", str(kept)]), *trial.commands])
        steps = steps.replace(str(scratch / "heap.o"), "heap.o")
        outcome.failure = f"seed {seed}: {failure}\n  to reproduce: {steps}"
    shutil.rmtree(folder)
    return outcome


def level_list(text: str) -> list[str]:
    levels = list(text.replace(",", ""))
    if not levels or set(levels) - set("0123"):
        raise argparse.ArgumentTypeError("levels run from 0 to 3, as in -O0,2")
    return levels


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    add_program_options(parser)
    parser.add_argument("--count", type=positive, default=100, help="seeds, from --seed upwards")
    parser.add_argument("-O", dest="levels", type=level_list, default="0,2", help="default 0,2")
    parser.add_argument("--flags", action="append",
                        help="more options for stillpoint build; each --flags is a build of its own")
    parser.add_argument("--rewriter", choices=REWRITERS, help="make statepoints explicit first")
    parser.add_argument("--llc", action="store_true", help="give the rewriter's output to llc")
    parser.add_argument("--jobs", type=positive, default=2)
    parser.add_argument("--timeout", type=positive, default=60, help="seconds for each command")
    parser.add_argument("--keep", type=Path, required=True, help="the folder for failing inputs")
    parser.add_argument("--self-check", action="store_true",
                        help="test the generator: build with clang in place of stillpoint")
    options = parser.parse_args()
    if options.llc and not options.rewriter:
        parser.error("--llc needs --rewriter")
    return options


def main() -> int:
    options = parse_options()
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        subprocess.run([CLANG[0], "-O2", "-c", HERE / "Inputs/still_heap.c", "-I",
                        HERE.parents[1] / "include", "-o", os.path.join(scratch, "heap.o")],
                       check=True)
        seeds = range(options.seed, options.seed + options.count)
        for outcome in pool.map(partial(try_seed, options, Path(scratch)), seeds):
            outcomes.append(outcome)
            if outcome.failure:
                print(outcome.failure, flush=True)
    failures = sum(bool(outcome.failure) for outcome in outcomes)
    counts = [outcome.allocations for outcome in outcomes]
    print(f"{options.count - failures} of {options.count} programs passed; allocations in each: "
          f"{min(counts)} to {max(counts)}, median {statistics.median_low(counts)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
