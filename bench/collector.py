"""The sections that measure the collector: beside its peers, and one feature at a time."""

import argparse
import math
import re
import shutil
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Callable, Sequence

from chart import draw
from measure import ROOT, Command, Cost, Ratio, Table, execute, megabytes, race, seconds

BENCH = ROOT / "bench"
TWINS = BENCH / "programs/twins"
DENSE = BENCH / "programs/dense_loops.c"
ALLOCATING = {
    "tuned programs": [path for path in sorted((BENCH / "programs").glob("*.c")) if path != DENSE],
    "untuned programs": sorted((BENCH / "programs/untuned").glob("*.c")),
}


def build(work: Path, source: Path, *options: str) -> Path:
    program = work / "".join([source.stem, *options])
    execute(["stillpoint", "build", "-O2", *options, source, "-o", program])
    return program


def build_on_boehm(work: Path, source: Path) -> Path:
    program = work / f"{source.stem}.boehm"
    execute(["clang-22", "-O2", "-I", BENCH / "boehm", source, BENCH / "peers/pauses.c",
             "-l:libgc.a", "-o", program])
    return program


def bench_run(options: argparse.Namespace) -> None:
    for group, sources in ALLOCATING.items():
        table = Table(
            f"Beside Boehm's collector: {group}",
            "`./dev bench run`. `stillpoint build -O2` against the same source by `clang-22 -O2`. "
            f"Median of {options.runs}; the outputs are equal. The allowance is twice Boehm's peak "
            "memory plus 32 MB.", "Program", "Ours, s", "Boehm, s", "Boehm / ours", "Ours, MB",
            "Boehm, MB", "Ours / allowance")
        for source in sources:
            ours, theirs = race([[[build(options.work, source)]],
                                 [[build_on_boehm(options.work, source)]]], options.runs)
            table.add(source.stem, seconds(ours), seconds(theirs),
                      Ratio(theirs.seconds / ours.seconds), megabytes(ours), megabytes(theirs),
                      Ratio(ours.megabytes / (2 * theirs.megabytes + 32)))
        table.finish()


@dataclass
class Pauses:
    """In milliseconds. None if there was no such collection."""

    longest: float | None
    young_p99: float | None


def summarize(young: Sequence[float], others: Sequence[float]) -> Pauses:
    return Pauses(max([*young, *others], default=None),
                  sorted(young)[math.ceil(0.99 * len(young)) - 1] if young else None)


def our_pauses(log: str) -> Pauses:
    young = re.search(r"young collections .* p99 ([\d.]+)", log)
    return Pauses(max(map(float, re.findall(r"longest ([\d.]+)", log)), default=None),
                  float(young[1]) if young else None)


def logged_pauses(log: str) -> Pauses:
    """HotSpot's format, which peers/pauses.c follows."""
    found = re.findall(r"Pause (\w+).* ([\d.]+)ms$", log, re.M)
    return summarize([float(time) for kind, time in found if kind == "Young"],
                     [float(time) for _, time in found])


def go_pauses(log: str) -> Pauses:
    """The two phases that stop the world. Marking and assists run beside the program."""
    cycles = re.findall(r" ([\d.]+)\+[\d.]+\+([\d.]+) ms clock", log)
    return summarize([], [float(time) for cycle in cycles for time in cycle])


@dataclass
class Side:
    name: str
    command: Callable[[Path], Command]
    pauses: Callable[[str], Pauses] = logged_pauses


def hotspot(work: Path, collector: str) -> Side:
    return Side(f"HotSpot {collector}", lambda source: [
        "java", f"-XX:+Use{collector}GC", "-Xss64m", "-Xlog:gc:stderr", "-cp", work / "java",
        "Programs", source.stem])


def build_sides(work: Path) -> list[Side]:
    peers = BENCH / "peers"
    execute(["javac", "-d", work / "java", *peers.glob("*.java")])
    execute(["env", f"GOCACHE={work}/go-cache", "go", "build", "-o", work / "go",
             *peers.glob("*.go")])
    headers = execute(["ocamlopt", "-where"]).decode().strip()
    execute(["clang-22", "-O2", "-DFOR_OCAML", "-I", headers, "-c", peers / "pauses.c", "-o",
             work / "pauses.o"])
    modules = [shutil.copy(peers / f"{name}.ml", work)
               for name in ("common", "untuned", "programs")]
    execute(["ocamlopt", "-O3", "-unsafe", "-inline", "200", "-I", work, work / "pauses.o",
             *modules, "-o", work / "ocaml"])
    return [
        Side("Ours", lambda source: ["env", "SP_STATS=1", build(work, source)], our_pauses),
        Side("Boehm", lambda source: [build_on_boehm(work, source)]),
        *(hotspot(work, collector) for collector in ("Serial", "Parallel", "G1")),
        Side("OCaml", lambda source: [work / "ocaml", source.stem]),
        Side("Go", lambda source: ["env", "GODEBUG=gctrace=1", work / "go", source.stem],
             go_pauses),
    ]


def milliseconds(time: float | None) -> str:
    return "–" if time is None else f"{time:.2f}"


def best_costs(commands: Sequence[Command], runs: int) -> list[Cost]:
    """Each command's runs follow one another. The first may pay for memory that a virtual machine's
    host has yet to back, and which side that hits would otherwise depend on their order."""
    costs = race([[command] for command in commands for _ in range(runs)], 1)
    return [min(costs[at:at + runs], key=attrgetter("seconds"))
            for at in range(0, len(costs), runs)]


def bench_peers(options: argparse.Namespace) -> None:
    sides, runs = build_sides(options.work), max(1, options.runs - 1)
    names = [side.name for side in sides]
    results: dict[str, list[Cost]] = {}
    for group, sources in ALLOCATING.items():
        table = Table(
            f"Seconds beside other languages: {group}",
            "`./dev bench peers`. The same programs with the same output, each with its default "
            "heap settings. Whole processes, so HotSpot's start and compilation count. Best of "
            f"{runs} in a row. The ratio is that of the fastest of HotSpot, OCaml and Go.",
            "Program", *names, "Fastest / ours")
        for source in sources:
            costs = best_costs([side.command(source) for side in sides], runs)
            results[source.stem] = costs
            table.add(source.stem, *map(seconds, costs),
                      Ratio(min(cost.seconds for cost in costs[2:]) / costs[0].seconds))
        table.finish()

    views: list[tuple[str, str, Callable[[Side, Cost], str]]] = [
        ("Peak memory, MB", "Resident size, in the same runs.", lambda _, cost: megabytes(cost)),
        ("Longest pause, ms", "Go marks beside the program, and its assists are not counted.",
         lambda side, cost: milliseconds(side.pauses(cost.log).longest)),
        ("99th-percentile young pause, ms", "Boehm's collector and Go's have no generations.",
         lambda side, cost: milliseconds(side.pauses(cost.log).young_p99)),
    ]
    for title, note, cell in views:
        table = Table(title, note, "Program", *names)
        for program, costs in results.items():
            table.add(program, *map(cell, sides, costs))
    draw(options.work / "peers.svg", "Seconds for each program; shorter is better", names,
         {program: [cost.seconds for cost in costs] for program, costs in results.items()})
    print(f"\nThe chart is {options.work / 'peers.svg'}.")


def compare(options: argparse.Namespace, table: Table, name: str, first: Command,
            second: Command) -> None:
    one, other = race([[first], [second]], options.runs)
    table.add(name, seconds(one), seconds(other), Ratio(one.seconds / other.seconds),
              megabytes(one), megabytes(other), Ratio(one.megabytes / other.megabytes))


def twin_table(options: argparse.Namespace, suite: str, title: str, first: str,
               second: str) -> Table:
    return Table(title, f"`./dev bench {suite}`. Median of {options.runs}; the outputs are equal.",
                 "Program", f"{first}, s", f"{second}, s", "Ratio", f"{first}, MB",
                 f"{second}, MB", "Ratio")


def bench_compressed(options: argparse.Namespace) -> None:
    table = twin_table(options, "compressed", "Compressed references", "Compressed", "Full")
    source = TWINS / "pointers.c"
    narrow, full = build(options.work, source, "-DCOMPRESSED"), build(options.work, source)
    for keys in ("300000", "1000000"):
        compare(options, table, f"pointers, {keys} keys", [narrow, keys], [full, keys])


def bench_tagged(options: argparse.Namespace) -> None:
    source = TWINS / "integers.c"
    table = twin_table(options, "tagged", "Tagged integers", "References", "Plain")
    compare(options, table, source.stem,
            [build(options.work, source, "-DTAGGED", "--tagging=odd-ints")],
            [build(options.work, source)])


def bench_overhead(options: argparse.Namespace) -> None:
    table = twin_table(options, "overhead", "Polls and barriers, against `--collector=external`",
                       "With", "Without")
    for source in (DENSE, TWINS / "reference_sort.c", TWINS / "integers.c"):
        compare(options, table, source.stem, [build(options.work, source)],
                [build(options.work, source, "--collector=external")])


def bench_threads(options: argparse.Namespace) -> None:
    program = build(options.work, TWINS / "threads.c")
    table = twin_table(options, "threads", "Allocation on two threads", "One", "Two")
    compare(options, table, "threads", [program, "1"], [program, "2"])


def bench_walk(options: argparse.Namespace) -> None:
    walk, program = BENCH / "walk", options.work / "walk"
    parts = [options.work / "timer.o", options.work / "entry.o"]
    for source, part in zip(("timer.c", "entry.S"), parts):
        execute(["clang-22", "-O2", "-I", ROOT, "-c", walk / source, "-o", part])
    execute(["stillpoint", "build", "-O2", walk / "stack.c", *parts, "-lunwind", "-o", program])
    table = Table("Walking a stack",
                  "`./dev bench walk`. Nanoseconds a frame, best of 20. Ours also gathers the "
                  "roots.",
                  "Frames", "Ours", "libunwind", "libunwind / ours")
    for frames in ("1000", "50000"):
        ours, theirs = map(float, execute([program, frames]).split())
        table.add(frames, ours, theirs, Ratio(theirs / ours))


SUITES = {"run": bench_run, "peers": bench_peers, "compressed": bench_compressed,
          "tagged": bench_tagged, "overhead": bench_overhead, "threads": bench_threads,
          "walk": bench_walk}
