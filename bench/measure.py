"""Times whole processes, and prints the results as Markdown tables."""

import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

ROOT = Path(__file__).resolve().parents[1]

Command = Sequence["str | Path"]
Pipeline = Sequence[Command]


@dataclass
class Cost:
    seconds: float
    megabytes: float  # the peak resident size of the last command
    output: bytes
    log: str  # standard error


def seconds(cost: Cost) -> str:
    return f"{cost.seconds:.3f}"


def megabytes(cost: Cost) -> str:
    return f"{cost.megabytes:.1f}"


def capture(command: Command) -> "subprocess.CompletedProcess[bytes]":
    result = subprocess.run(command, capture_output=True)
    if result.returncode:
        sys.stderr.buffer.write(result.stderr)
        sys.exit(f"bench: exit status {result.returncode} from {shlex.join(map(str, command))}")
    return result


def execute(command: Command) -> bytes:
    return capture(command).stdout


def run_once(pipeline: Pipeline) -> Cost:
    """GNU time starts each command, as a child of Python would inherit Python's peak size."""
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        results = [capture(["time", "-f", "%M", "-o", peak.name, *command]) for command in pipeline]
        return Cost(time.perf_counter() - start, int(peak.read()) / 1024,
                    b"".join(result.stdout for result in results), results[-1].stderr.decode())


def race(pipelines: Sequence[Pipeline], runs: int) -> list[Cost]:
    """The median cost of each pipeline. They take turns, so that other load hits them alike."""
    rounds = [[run_once(pipeline) for pipeline in pipelines] for _ in range(runs)]
    if len({cost.output for costs in rounds for cost in costs}) > 1:
        commands = "; ".join(shlex.join(map(str, pipeline[-1])) for pipeline in pipelines)
        sys.exit(f"bench: the outputs differ among runs of {commands}")
    return [Cost(statistics.median(cost.seconds for cost in costs),
                 statistics.median(cost.megabytes for cost in costs), costs[0].output,
                 costs[0].log)
            for costs in zip(*rounds)]


@dataclass
class Ratio:
    value: float

    def __str__(self) -> str:
        return f"{self.value:.2f}"


class Table:
    """Prints each row as soon as it is known, and ends with the geometric mean of each ratio."""

    def __init__(self, title: str, note: str, *columns: str) -> None:
        print(f"\n## {title}\n\n{note}\n\n| {' | '.join(columns)} |")
        print("|---|" + "--:|" * (len(columns) - 1))
        self.rows: list[Sequence[object]] = []

    def add(self, *cells: object) -> None:
        self.rows.append(cells)
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    def finish(self) -> None:
        columns = list(zip(*self.rows))[1:]
        self.add("geometric mean", *(
            Ratio(statistics.geometric_mean(cell.value for cell in column))
            if isinstance(column[0], Ratio) else "" for column in columns))
