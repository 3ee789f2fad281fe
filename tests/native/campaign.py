"""Holds the native back end against llc, on modules from outside generators and real programs."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Callable

from conventions import conventions
from growth import growth
from operations import operations
from tools import Failure, by_llc, by_us, execute, link

WORKLOADS = Path(__file__).resolve().parent / "Inputs/workloads"
CPUS = ["x86-64", "x86-64-v2", "x86-64-v3"]
LIBRARIES = ["/usr/share", "/usr/include/csmith"]


def compile_source(source: Path, module: Path, level: str, cpu: str) -> Path:
    if source.suffix == ".rs":
        execute(["rustc", "--edition=2021", "--emit=llvm-bc", f"-Copt-level={level}",
                 "-Ccodegen-units=1", f"-Ctarget-cpu={cpu}", source, "-o", module])
    else:
        execute(["clang", f"-O{level}", f"-march={cpu}", "-fPIC", "-w", "-c", "-emit-llvm",
                 *(f"-I{folder}" for folder in LIBRARIES), "-I/usr/share/duktape", source,
                 "-o", module])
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


def processor_seconds(program: Path, rounds: int) -> tuple[float, bytes]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    output = execute([program, str(rounds)])
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before, output


def run_workloads(options: argparse.Namespace) -> bool:
    """Both sides get the same optimized IR, and take turns. Each keeps its best time."""
    print("| Program | Ours, s | llc -O2, s | Ours / llc |\n|---|--:|--:|--:|")
    ratios = []
    for source in sorted(WORKLOADS.iterdir()):
        if source.suffix == ".h" or not source.stem.startswith(tuple(options.only)):
            continue
        module = options.work / f"{source.stem}-{options.level}-{options.cpu}.bc"
        if not (options.reuse and module.with_suffix(".llc.o").exists()):
            by_llc(compile_source(source, module, options.level, options.cpu), "-O2")
        extra = rust_library() if source.suffix == ".rs" else []
        programs = [link(side, *extra)
                    for side in (by_us(module, "--check"), module.with_suffix(".llc.o"))]
        runs = [[processor_seconds(program, options.rounds) for program in programs]
                for _ in range(options.runs)]
        if len({output for run in runs for _, output in run}) > 1:
            raise Failure(f"the outputs of {programs[0]} and {programs[1]} differ")
        ours, theirs = (max(min(seconds for seconds, _ in side), 0.001) for side in zip(*runs))
        ratios.append(ours / theirs)
        print(f"| {source.stem} | {ours:.3f} | {theirs:.3f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")
    return True


def main() -> None:
    root = Path(__file__).resolve().parents[2]
    build = Path(os.environ.get("STILLPOINT_BUILD", root / "build")).resolve()
    os.environ["PATH"] = os.pathsep.join([str(build), "/usr/lib/llvm-22/bin", os.environ["PATH"]])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=build / "native", help="for the files made")
    commands = parser.add_subparsers(required=True)
    for attempt in (csmith, stress, operations, conventions):
        seeded = commands.add_parser(attempt.__name__)
        seeded.add_argument("--seed", type=int, default=1)
        seeded.add_argument("--count", type=int, default=2000)
        seeded.add_argument("--cpu", nargs="+", default=CPUS, help="the seeds take these in turn")
        seeded.set_defaults(run=lambda options, attempt=attempt: run_seeds(attempt, options))
    workloads = commands.add_parser("workloads")
    workloads.add_argument("only", nargs="*", default=[""], help="the starts of their names")
    workloads.add_argument("-O", dest="level", default="2")
    workloads.add_argument("--cpu", default=CPUS[0])
    workloads.add_argument("--rounds", type=int, default=20, help="of work in each run")
    workloads.add_argument("--runs", type=int, default=3)
    workloads.add_argument("--reuse", action="store_true", help="keep the IR and llc's objects")
    workloads.set_defaults(run=run_workloads)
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
