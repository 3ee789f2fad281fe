"""Times the compiler on one function of each shape, and on one that is ten times as long."""

import time
from pathlib import Path
from typing import Callable

from tools import Command, execute

REFERENCE = "ptr addrspace(1)"
DECLARATIONS = (f"declare void @call()\ndeclare void @use({REFERENCE})\n"
                f"declare {REFERENCE} @make()\n")


def straight(n: int) -> list[str]:
    """One block, in which each value is used again much later."""
    lines = ["%v0 = load i64, ptr addrspace(1) %p"]
    for i in range(1, n):
        earlier = max(i - 1 - i * 7 % 40, 0)
        lines.append(f"%v{i} = {['add', 'xor', 'mul'][i % 3]} i64 %v{i - 1}, %v{earlier}")
        lines += ["call void @call()"] * (i % 50 == 0)
    return lines + [f"store i64 %v{n - 1}, ptr addrspace(1) %p", "ret void"]


def diamonds(n: int) -> list[str]:
    lines = [f"%r0 = call {REFERENCE} @make()", "br label %join0", "join0:"]
    for i in range(1, n // 6):
        lines += [f"%c{i} = icmp eq {REFERENCE} %r{i - 1}, %p",
                  f"br i1 %c{i}, label %then{i}, label %join{i}", f"then{i}:",
                  f"%m{i} = call {REFERENCE} @make()", f"br label %join{i}", f"join{i}:",
                  f"%r{i} = phi {REFERENCE} [%r{i - 1}, %join{i - 1}], [%m{i}, %then{i}]",
                  f"call void @use({REFERENCE} %r{i})"]
    return lines + ["ret void"]


def loops(n: int) -> list[str]:
    lines = ["br label %loop0", "loop0:", "br label %loop1"]
    for i in range(1, n // 6):
        lines += [f"loop{i}:", f"%i{i} = phi i64 [0, %loop{i - 1}], [%n{i}, %loop{i}]",
                  f"%a{i} = getelementptr i64, {REFERENCE} %p, i64 %i{i}",
                  f"store i64 %x, {REFERENCE} %a{i}", f"%n{i} = add i64 %i{i}, 1",
                  f"%c{i} = icmp ult i64 %n{i}, %x",
                  f"br i1 %c{i}, label %loop{i}, label %loop{i + 1}"]
    return lines + [f"loop{n // 6}:", "ret void"]


def phis(n: int) -> list[str]:
    """A loop that turns all its references round by one place."""
    count = n // 2
    return ["br label %loop", "loop:",
            *(f"%r{i} = phi {REFERENCE} [%p, %entry], [%r{(i + 1) % count}, %loop]"
              for i in range(count)),
            *(f"call void @use({REFERENCE} %r{i})" for i in range(count)),
            f"%c = icmp eq {REFERENCE} %r0, null",
            "br i1 %c, label %end, label %loop", "end:", "ret void"]


def cases(n: int) -> list[str]:
    count = n // 2
    labels = " ".join(f"i64 {i * 3 + i // 100 * 5000}, label %case{i}" for i in range(count))
    lines = [f"switch i64 %x, label %end [{labels}]"]
    for i in range(count):
        lines += [f"case{i}:", f"%m{i} = call {REFERENCE} @make()", "br label %end"]
    incoming = "".join(f", [%m{i}, %case{i}]" for i in range(count))
    return lines + ["end:", f"%r = phi {REFERENCE} [%p, %entry]{incoming}",
                    f"call void @use({REFERENCE} %r)", f"call void @use({REFERENCE} %p)",
                    "ret void"]


def roots_times_calls(n: int) -> list[str]:
    """Each call makes a reference that stays live across all the later ones."""
    return [*(f"%r{i} = call {REFERENCE} @make()" for i in range(n // 2)),
            *(f"call void @use({REFERENCE} %r{i})" for i in range(n // 2)), "ret void"]


def write_module(shape: Callable[[int], list[str]], size: int, work: Path) -> Path:
    text = work / f"{shape.__name__}-{size}.ll"
    text.write_text("\n".join([
        f'{DECLARATIONS}define void @f({REFERENCE} %p, i64 %x) gc "statepoint-example" {{',
        "entry:", *shape(size), "}"]))
    execute(["llvm-as", "-disable-verify", text])
    return text.with_suffix(".bc")


def seconds(*commands: Command, runs: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        for command in commands:
            execute(command)
        return time.perf_counter() - start
    return min(once() for _ in range(runs))


def growth(size: int, work: Path) -> bool:
    output = work / "growth.o"

    def ours(module: Path) -> float:
        return seconds(["stillpoint", "compile", "--backend=native", module, "-o", output])

    print(f"| Shape | {size // 10:,} instructions, s | {size:,}, s | Ratio |\n|---|--:|--:|--:|")
    for shape in straight, diamonds, loops, phis, cases, roots_times_calls:
        short, long = (ours(write_module(shape, count, work)) for count in (size // 10, size))
        print(f"| {shape.__name__} | {short:.3f} | {long:.3f} | {long / short:.1f} |", flush=True)
    small, rewritten = write_module(roots_times_calls, 500, work), work / "rewritten.bc"
    theirs = seconds(["opt", "-passes=rewrite-statepoints-for-gc", small, "-o", rewritten],
                     ["llc", "-O0", "-filetype=obj", rewritten, "-o", output], runs=1)
    mine = ours(write_module(roots_times_calls, 5000, work))
    sizes = [line.split() for line in execute(["llvm-size", "-A", output]).splitlines()]
    maps = sum(int(row[1]) for row in sizes if row and row[0].startswith(b"stillpoint_"))
    print(f"\nroots_times_calls: {mine:.3f} s for 5,000 calls, to a map of {maps:,} bytes; "
          f"opt and llc -O0 take {theirs:.3f} s for 500")
    return True
