"""Measures Stillpoint beside its peers: LLVM's statepoint pipeline, and other collectors."""

import argparse
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import collector
import interfaces
from measure import ROOT, Command, Pipeline, Ratio, Table, execute, megabytes, race, seconds

PROGRAMS = sorted((ROOT / "bench/programs").glob("*.c"))
DUKTAPE = Path("/usr/share/duktape/duktape.c")
GENERATED = {  # the number of functions, the statements in each, and the references held throughout
    "many-functions": (1500, 6, 0),
    "many-functions-and-roots": (1500, 6, 7),
    "one-huge-function": (1, 1500, 0),
    "small-file": (5, 6, 0),
}


@dataclass
class Input:
    """A module as bitcode, which both sides read faster than text."""

    path: Path
    managed: bool = True

    @property
    def name(self) -> str:
        return self.path.stem

    @cached_property
    def instructions(self) -> int:
        return len(re.findall(rb"^  [%a-z]", execute(["llvm-dis", self.path, "-o", "-"]), re.M))

    def object(self, side: str) -> Path:
        return self.path.with_suffix(f".{side}.o")

    def ours(self) -> Pipeline:
        return [["stillpoint", "compile", self.path, "-o", self.object("ours")]]

    def llvm(self, level: int) -> Pipeline:
        """llc verifies what it reads, so opt need not verify what it writes."""
        rewritten = self.path.with_suffix(".rewritten.bc") if self.managed else self.path
        opt: Command = ["opt", "-passes=rewrite-statepoints-for-gc", "-disable-verify", self.path,
                        "-o", rewritten]
        llc: Command = ["llc", f"-O{level}", "-filetype=obj", "-relocation-model=pic", rewritten,
                        "-o", self.object("llvm")]
        return [opt, llc] if self.managed else [llc]


def assemble(text: bytes, path: Path) -> Input:
    path.with_suffix(".ll").write_bytes(text)
    execute(["llvm-as", path.with_suffix(".ll"), "-o", path])
    return Input(path)


def generated_inputs(work: Path) -> list[Input]:
    generate: Command = [sys.executable, ROOT / "tests/random/generate.py", "--features=none",
                         "--typical"]
    return [assemble(execute([*generate, f"--functions={count}", f"--size={size}",
                              f"--held={held}"]), work / f"{name}.bc")
            for name, (count, size, held) in GENERATED.items()]


def program_input(source: Path, work: Path) -> Input:
    """The program's optimized IR, with every function marked as managed for LLVM's sake."""
    text = execute(["clang-22", "-O2", "-fPIC", "-fno-vectorize", "-fno-slp-vectorize", "-S",
                    "-emit-llvm", "-I", ROOT / "include", source, "-o", "-"])
    text = re.sub(rb"^(define .*) \{$", rb'\1 gc "statepoint-example" {', text, flags=re.M)
    return assemble(text, work / f"{source.stem}.bc")


def duktape_input(work: Path) -> Input:
    path = work / "duktape.bc"
    execute(["clang-22", "-O2", "-fPIC", "-w", "-c", "-emit-llvm", DUKTAPE, "-o", path])
    return Input(path, managed=False)


def bench_compile(options: argparse.Namespace) -> None:
    table = Table(
        "Compile time and memory",
        "`stillpoint compile` against `opt -passes=rewrite-statepoints-for-gc` plus `llc` (for "
        f"Duktape, `llc` alone). Whole processes, median of {options.runs}. LLVM's memory is that "
        "of `llc -O0`.",
        "Input", "Instructions", "Ours, s", "LLVM -O0, s", "LLVM -O2, s", "-O0 / ours",
        "-O2 / ours", "Ours, MB", "LLVM, MB", "Ours / LLVM")
    for module in [*generated_inputs(options.work), duktape_input(options.work)]:
        ours, quick, thorough = race([module.ours(), module.llvm(0), module.llvm(2)], options.runs)
        table.add(module.name, f"{module.instructions:,}", *map(seconds, [ours, quick, thorough]),
                  Ratio(quick.seconds / ours.seconds), Ratio(thorough.seconds / ours.seconds),
                  megabytes(ours), megabytes(quick), Ratio(ours.megabytes / quick.megabytes))
    table.finish()


def bench_rewrite(options: argparse.Namespace) -> None:
    table = Table(
        "The rewriter alone",
        "`stillpoint rewrite` against `opt -passes=rewrite-statepoints-for-gc`, from bitcode to "
        f"bitcode. Whole processes, median of {options.runs}.",
        "Input", "Ours, s", "LLVM, s", "LLVM / ours", "Our relocates", "LLVM's")
    for module in generated_inputs(options.work):
        outputs = [module.path.with_suffix(f".{side}.bc") for side in ("ours", "llvm")]
        ours, theirs = race(
            [[["stillpoint", "rewrite", module.path, "-o", outputs[0]]],
             [["opt", "-passes=rewrite-statepoints-for-gc", module.path, "-o", outputs[1]]]],
            options.runs)
        counts = [len(re.findall(rb"call .*gc\.relocate", execute(["llvm-dis", path, "-o", "-"])))
                  for path in outputs]
        table.add(module.name, seconds(ours), seconds(theirs), Ratio(theirs.seconds / ours.seconds),
                  *(f"{count:,}" for count in counts))
    table.finish()


def section_bytes(path: Path, names: bytes) -> int:
    sections = re.findall(rb"^(?:%s) +(\d+)" % names, execute(["llvm-size", "-A", path]), re.M)
    if not sections:
        sys.exit(f"bench: {path} has no stack maps")
    return sum(map(int, sections))


def bench_maps(options: argparse.Namespace) -> None:
    table = Table(
        "Stack map size",
        "Our sections `stillpoint_*` and `.note.stillpoint` against `.llvm_stackmaps` from "
        "`llc -O2`, for the same IR. Neither counts relocations.",
        "Input", "LLVM's safepoints", "Ours, bytes", "LLVM, bytes", "LLVM / ours")
    programs = [program_input(source, options.work) for source in PROGRAMS]
    for module in generated_inputs(options.work) + programs:
        for command in [*module.ours(), *module.llvm(2)]:
            execute(command)
        ours = section_bytes(module.object("ours"), rb"stillpoint_\S+|\.note\.stillpoint")
        theirs = section_bytes(module.object("llvm"), rb"\.llvm_stackmaps")
        records = execute(["llvm-readobj", "--stackmap", module.object("llvm")]).count(b"Record ID")
        table.add(module.name, f"{records:,}", f"{ours:,}", f"{theirs:,}", Ratio(theirs / ours))
    table.finish()


def bench_features(options: argparse.Namespace) -> None:
    interfaces.bench_features([module.path for module in generated_inputs(options.work)
                               if module.name != "many-functions-and-roots"], options)


SUITES = {"compile": bench_compile, "rewrite": bench_rewrite, "maps": bench_maps,
          "jit": interfaces.bench_jit, "features": bench_features,
          **collector.SUITES}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of {', '.join(SUITES)}; default all")
    parser.add_argument("--runs", type=int, default=3, help="of each timed command; default 3")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the files made")
    options = parser.parse_args()
    if options.runs < 1 or set(options.suites) - set(SUITES):
        parser.error(f"the suites are {', '.join(SUITES)}, and --runs is at least 1")
    options.work = options.work.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.suites or SUITES:
        SUITES[name](options)


if __name__ == "__main__":
    main()
