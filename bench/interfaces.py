"""The sections that measure the library and the JIT, from programs in bench/library."""

import argparse
import os
from pathlib import Path
from typing import Sequence

from measure import ROOT, Command, Ratio, Table, execute, race

SOURCES = ROOT / "bench/library"


def build(work: Path, name: str) -> Path:
    libraries = Path(os.environ["STILLPOINT_BUILD"]) / "lib"
    headers, llvm = execute(["llvm-config", "--includedir", "--libfiles"]).decode().split()
    execute(["clang-22", "-O2", "-I", ROOT / "include", "-I", headers, SOURCES / f"{name}.c",
             "-L", libraries, f"-Wl,-rpath,{libraries}", "-lstillpoint", "-lstillpoint_runtime",
             llvm, "-lm", "-o", work / name])
    return work / name


def bench_jit(options: argparse.Namespace) -> None:
    table = Table(
        "From IR to the first call",
        "`bench/library/small.ll` through our JIT, and through `rewrite-statepoints-for-gc` and "
        "LLJIT with its default code generation and with none of its optimization. The three take "
        "turns in one process, so each finds the caches cold. Microseconds, median of 501.",
        "From", "Ours", "LLJIT", "LLJIT -O0", "LLJIT / ours", "-O0 / ours")
    lines = execute([build(options.work, "first_call"), SOURCES / "small.ll"]).decode().splitlines()
    for source, line in zip(["an `LLVMModuleRef`", "text"], lines):
        ours, usual, quick = map(float, line.split())
        table.add(source, *(f"{time * 1e6:,.0f}" for time in (ours, usual, quick)),
                  Ratio(usual / ours), Ratio(quick / ours))
    sizes = ", ".join(f"{int(size):,}" for size in lines[2].split())
    print(f"\nResident KB after 10,000, 20,000 and 30,000 rounds of add, call and remove: {sizes}.")


def command_for(feature: str, module: Path) -> Command:
    output = ["-o", "/dev/null"] if feature in ("compile", "rewrite", "protect", "graph") else []
    return ["stillpoint", feature, module, *output]


def bench_features(modules: Sequence[Path], options: argparse.Namespace) -> None:
    table = Table(
        "Each feature, through the command and the library",
        "Milliseconds: of the whole process, and of one call in a process that has made it before. "
        "The library's `compile_module`, `rewrite`, `protect` and `jit` start from an "
        "`LLVMModuleRef`; `jit` adds and removes it, and `in_place` is `compile_module` with "
        "that option.",
        "Feature", *(f"{module.stem}: {side}" for module in modules
                     for side in ("command", "library")))
    program = build(options.work, "features")
    for feature in ("compile", "compile_module", "in_place", "jit", "verify", "protect", "rewrite",
                    "graph", "maps"):
        cells = []
        for module in modules:
            if feature == "maps":
                execute(["stillpoint", "compile", module, "-o", module.with_suffix(".o")])
                module = module.with_suffix(".o")
            has_command = feature not in ("compile_module", "in_place", "jit")
            cells.append(f"{race([[command_for(feature, module)]], options.runs)[0].seconds * 1e3:,.1f}"
                         if has_command else "–")
            cells.append(f"{float(execute([program, feature, module])) * 1e3:,.2f}")
        table.add(f"`{feature}`", *cells)
