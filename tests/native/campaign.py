"""Holds the native back end against llc, on modules from outside generators and real programs."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterator

from conventions import conventions
from growth import growth
from operations import operations
from signatures import signatures
from tools import Command, Failure, by_llc, by_us, execute, link

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests/native/Inputs/workloads"
CPUS = ["x86-64", "x86-64-v2", "x86-64-v3"]
FLAGS = {"csmith": ["-I/usr/include/csmith"],
         "duktape": ["-include", "/usr/share/duktape/duktape.c"]}


def compile_source(source: Path, module: Path, level: str, cpu: str) -> Path:
    if source.suffix == ".rs":
        execute(["rustc", "--edition=2021", "--emit=llvm-bc", f"-Copt-level={level}",
                 "-Ccodegen-units=1", f"-Ctarget-cpu={cpu}", source, "-o", module])
    else:
        execute(["clang", f"-O{level}", f"-march={cpu}", "-fPIC", "-w", "-c", "-emit-llvm",
                 "-ffp-contract=off", *FLAGS.get(source.stem, []), source, "-o", module])
    return module


def rust_library() -> list["str | Path"]:
    folder = Path(execute(["rustc", "--print=target-libdir"]).decode().strip())
    return [*folder.glob("libstd-*.so"), f"-Wl,-rpath,{folder}"]


def csmith(seed: int, work: Path, cpu: str) -> bool:
    """A program is passed over if llc's build of it crashes, or runs for over a second."""
    source = work / "csmith.c"
    subprocess.run(["csmith", "--seed", str(seed), "-o", source], cwd=work, check=True)
    module = compile_source(source, work / "csmith.bc", "0123s"[seed % 5], cpu)
    reference = link(by_llc(module, "-O0", "-trap-unreachable"))
    try:
        expected = execute([reference], seconds=1)
    except (Failure, subprocess.TimeoutExpired):
        return False
    if execute([link(by_us(module, "--check"))], seconds=20) != expected:
        raise Failure("the checksums differ")
    return True


def stress(seed: int, work: Path, cpu: str) -> bool:
    module = work / "stress.ll"
    execute(["llvm-stress", f"-seed={seed}", f"-size={100 + seed % 5 * 100}", "-o", module])
    by_us(module, "--check", f"--cpu={cpu}")
    return True


def run_seeds(attempt: Callable[[int, Path, str], bool], options: argparse.Namespace) -> bool:
    passed, failed, seed = 0, 0, options.seed
    while passed + failed < options.count:
        try:
            passed += attempt(seed, options.work, options.cpu[seed % len(options.cpu)])
        except (Failure, subprocess.TimeoutExpired) as failure:
            print(f"seed {seed}: {failure}", flush=True)
            failed += 1
        seed += 1
    print(f"{passed} passed and {failed} failed, in seeds {options.seed} to {seed - 1}")
    return not failed


def processor_seconds(command: Command) -> tuple[float, bytes]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = execute(command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, output


def race(pairs: Iterator[tuple[str, list[Command]]], runs: int) -> bool:
    """Our build of each program and LLVM's take turns, and each keeps its best time."""
    print("| Program | Ours, s | LLVM's, s | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for name, commands in pairs:
        turns = [[processor_seconds(command) for command in commands] for _ in range(runs)]
        if len({output for turn in turns for _, output in turn}) > 1:
            raise Failure(f"the outputs of {commands[0][0]} and {commands[1][0]} differ")
        ours, theirs = (min(seconds for seconds, _ in side) for side in zip(*turns))
        ratios.append(ours / theirs)
        print(f"| {name} | {ours:.3f} | {theirs:.3f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")
    return True


def sources(folder: Path, options: argparse.Namespace) -> list[Path]:
    return [source for source in sorted(folder.iterdir())
            if source.suffix in (".c", ".cpp", ".rs")
            and source.stem.startswith(tuple(options.only))]


def workloads(options: argparse.Namespace) -> Iterator[tuple[str, list[Command]]]:
    """Plain programs, from the same optimized IR, against llc -O2."""
    for source in sources(WORKLOADS, options):
        module = options.work / f"{source.stem}-{options.level}-{options.cpu}.bc"
        if not (options.reuse and module.with_suffix(".llc.o").exists()):
            by_llc(compile_source(source, module, options.level, options.cpu), "-O2")
        extra = rust_library() if source.suffix == ".rs" else []
        yield source.stem, [[link(side, *extra), str(options.rounds)]
                            for side in (by_us(module, "--check"), module.with_suffix(".llc.o"))]


def managed(options: argparse.Namespace) -> Iterator[tuple[str, list[Command]]]:
    """The managed benchmarks, against --backend=llvm."""
    for source in sources(ROOT / "bench/programs", options):
        programs = [options.work / f"{source.stem}.{side}" for side in ("native", "llvm")]
        for program in programs:
            execute(["stillpoint", "build", f"-O{options.level}", f"--cpu={options.cpu}",
                     f"--backend={program.suffix[1:]}", source, "-o", program])
        yield source.stem, [[program] for program in programs]


def main() -> None:
    build = Path(os.environ.get("STILLPOINT_BUILD", ROOT / "build")).resolve()
    llvm = os.environ.get("STILLPOINT_LLVM", "/usr/lib/llvm-22/bin")
    os.environ["PATH"] = os.pathsep.join([str(build), llvm, os.environ["PATH"]])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=build / "native", help="for the files made")
    commands = parser.add_subparsers(required=True)
    for attempt in (csmith, stress, operations, conventions, signatures):
        seeded = commands.add_parser(attempt.__name__)
        seeded.add_argument("--seed", type=int, default=1)
        seeded.add_argument("--count", type=int, default=2000)
        seeded.add_argument("--cpu", nargs="+", default=CPUS, help="the seeds take these in turn")
        seeded.set_defaults(run=lambda options, attempt=attempt: run_seeds(attempt, options))
    for pairs in (workloads, managed):
        timed = commands.add_parser(pairs.__name__, help=pairs.__doc__)
        timed.add_argument("only", nargs="*", default=[""], help="the starts of their names")
        timed.add_argument("-O", dest="level", default="2")
        timed.add_argument("--cpu", default=CPUS[0])
        timed.add_argument("--runs", type=int, default=5)
        timed.set_defaults(run=lambda options, pairs=pairs: race(pairs(options), options.runs))
        if pairs is workloads:
            timed.add_argument("--rounds", type=int, default=20, help="of work in each run")
            timed.add_argument("--reuse", action="store_true", help="keep the IR and llc's objects")
    growing = commands.add_parser("growth")
    growing.add_argument("--size", type=int, default=200_000, help="in instructions")
    growing.set_defaults(run=lambda options: growth(options.size, options.work))
    options = parser.parse_args()
    options.work = options.work.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    try:
        sys.exit(not options.run(options))
    except Failure as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
