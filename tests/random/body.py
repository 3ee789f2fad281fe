"""Builds one function in SSA form from a pool of values that dominate the current block.

The other modules register how to make a value of each kind, how to reduce one to a number that
depends on no address (its digest), and the statements that a function is drawn from."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Callable, Iterable, Iterator, Optional, Sequence, TypeVar

from kinds import I1, I64, Kind, Value, literal, shaped_like
from module import Function, Module

Statement = Callable[["Body"], None]
Maker = TypeVar("Maker", bound=Callable[["Body", Any], Value])
Digester = Callable[["Body", Value], Value]

MAKERS: dict[type, Callable[["Body", Any], Value]] = {}
DIGESTERS: dict[type, Digester] = {}
MAX_NESTING = 4


@dataclass
class Choice:
    emit: Statement
    weight: float
    feature: str  # that it needs, if any
    nests: bool  # it has statements inside it
    typical: float  # its weight in a typical program


STATEMENTS: list[Choice] = []


def maker(*classes: type) -> Callable[[Maker], Maker]:
    def register(function: Maker) -> Maker:
        MAKERS.update(dict.fromkeys(classes, function))
        return function
    return register


def digester(*classes: type) -> Callable[[Digester], Digester]:
    def register(function: Digester) -> Digester:
        DIGESTERS.update(dict.fromkeys(classes, function))
        return function
    return register


def statement(weight: float, feature: str = "", nests: bool = False,
              typical: float = 0) -> Callable[[Statement], Statement]:
    def register(function: Statement) -> Statement:
        STATEMENTS.append(Choice(function, weight, feature, nests, typical or weight))
        return function
    return register


@dataclass
class Block:
    label: str
    pool: list[Value]  # what dominates the block, apart from its phis
    phis: list[Value]
    steered: int  # the first phis, whose inputs each edge names and which stay out of the pool
    incoming: list[tuple[str, list[Value]]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def text(self) -> Iterator[str]:
        yield f"{self.label}:"
        for index, phi in enumerate(self.phis):
            for part, (name, ir_type) in enumerate(zip(phi.names, phi.kind.parts)):
                inputs = (f"[{values[index].names[part]}, %{label}]"
                          for label, values in self.incoming)
                yield f"  {name} = phi {ir_type} {', '.join(inputs)}"
        yield from (f"  {line}" for line in self.lines)


@dataclass
class Edge:
    target: Block
    inputs: list[Value]

    def __str__(self) -> str:
        return f"label %{self.target.label}"


class Body:
    def __init__(self, module: Module, function: Function, statements: int = 0) -> None:
        self.module = module
        self.function = function
        self.random = module.random
        self.names = 0
        self.pool: list[Value] = []
        self.pool_limit = self.random.choice([12, 25, 60]) + min(statements // 10, 100)
        self.used: set[str] = set()
        self.current = Block("entry", [], [], 0)
        self.blocks = [self.current]
        self.statements_left = statements
        self.cost_limit = 120 + statements * (10 if module.typical else 1)
        self.nesting = 0
        self.frequency = 1.0  # an estimate of how often the current block runs in one call
        self.exits: list[Block] = []  # where a break or continue may go
        self.landing_pad: Optional[Block] = None

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    # Instructions

    def fresh(self, kind: Kind) -> Value:
        self.names += 1
        return Value(kind, tuple(f"%v{self.names}{'.d' * i}" for i in range(len(kind.parts))))

    def do(self, text: str) -> None:
        self.current.lines.append(text)

    def emit(self, kind: Kind, text: str) -> Value:
        value = self.fresh(kind)
        self.do(f"{value.name} = {text}")
        return value

    def alloca(self, kind: Kind, shape: object) -> Value:
        value = self.fresh(kind)
        self.blocks[0].lines.insert(0, f"{value.name} = alloca {shape}, align 8")
        return value

    def binary(self, operation: str, left: Value, right: "Value | int") -> Value:
        operand = right if isinstance(right, Value) else literal(left.kind, right)
        result = shaped_like(left.kind, I1) if "cmp" in operation else left.kind
        return self.emit(result, f"{operation} {left}, {operand.name}")

    def cast(self, operation: str, value: Value, kind: Kind) -> Value:
        return self.emit(kind, f"{operation} {value} to {kind}")

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        result = self.fresh(yes.kind)
        for name, ir_type, a, b in zip(result.names, yes.kind.parts, yes.names, no.names):
            self.do(f"{name} = select {condition}, {ir_type} {a}, {ir_type} {b}")
        return result

    def external(self, result: Optional[Kind], name: str, *arguments: Value) -> Value:
        """Calls an intrinsic or a library function."""
        self.module.declare(result or "void", name, ", ".join(str(a.kind) for a in arguments))
        text = f"call {result or 'void'} {name}({', '.join(map(str, arguments))})"
        if result:
            return self.emit(result, text)
        self.do(text)
        return literal(I64, 0)

    # The pool

    def keep(self, value: Value) -> Value:
        self.pool.append(value)
        return value

    def make(self, kind: Kind) -> Value:
        return MAKERS[type(kind)](self, kind)

    def find(self, wanted: Callable[[Kind], bool]) -> Optional[Value]:
        candidates = [value for value in self.pool if wanted(value.kind)]
        if not candidates:
            return None
        value = self.random.choice(candidates[-2:] if self.chance(0.5) else candidates)
        self.used.add(value.name)
        return value

    def pick(self, kind: Kind) -> Value:
        """A value from the pool if there is one. Making one may allocate, and may add blocks."""
        return self.find(lambda other: other == kind) or self.keep(self.make(kind))

    def digest(self, value: Value) -> Value:
        return DIGESTERS[type(value.kind)](self, value)

    def combine(self, numbers: Iterable[Value]) -> Value:
        first, *others = numbers
        for number in others:
            first = self.binary("add", self.binary("mul", first, 0x9E3779B97F4A7C15), number)
        return first

    def checksum(self) -> Value:
        return self.emit(I64, "load i64, ptr @sum")

    def observe(self, *values: Value) -> None:
        """Makes the program's output depend on the values."""
        if values:
            digests = [self.digest(value) for value in values]
            total = self.combine([self.checksum(), *digests])
            self.do(f"store {self.binary('xor', total, self.binary('lshr', total, 29))}, ptr @sum")

    def retire(self, surviving: Sequence[Value] = ()) -> None:
        """Observes what is about to go out of scope: all that is unused, and some of the rest."""
        names = {value.name for value in surviving}
        self.observe(*[value for value in self.pool if value.name not in names
                       and (self.chance(0.3) or value.name not in self.used)])

    # Control flow

    def block(self, phis: int = 0, steered: Sequence[Kind] = ()) -> Block:
        """A block that may be entered from any point that the current one dominates."""
        kinds = list(steered)
        for _ in range(phis):
            if len(kinds) > len(steered) and self.chance(0.35):
                kinds.append(kinds[-1])
            elif self.pool and self.chance(0.8):
                kinds.append(self.random.choice(self.pool).kind)
            else:
                kinds.append(self.random.choice(self.module.kinds))
        self.names += 1
        return Block(f"b{self.names}", list(self.pool), list(map(self.fresh, kinds)), len(steered))

    def edge(self, target: Block, *steered: Value) -> Edge:
        """Chooses the target's inputs. On a back edge, phis of one kind often swap or rotate."""
        phis = target.phis[target.steered:]
        inputs = list(steered)
        rotate = self.chance(0.5)
        for phi in phis:
            ring = [other for other in phis if other.kind == phi.kind and other in self.pool]
            if rotate and phi in ring and len(ring) > 1:
                inputs.append(ring[ring.index(phi) - 1])
            else:
                inputs.append(self.pick(phi.kind))
        return Edge(target, inputs)

    def terminate(self, text: str, *edges: Edge) -> None:
        self.do(text)
        for edge in edges:
            edge.target.incoming.append((self.current.label, edge.inputs))

    def jump(self, edge: Edge) -> None:
        self.terminate(f"br {edge}", edge)

    def leave(self, target: Block, *steered: Value) -> None:
        edge = self.edge(target, *steered)
        self.retire(target.pool)
        self.jump(edge)

    def branch(self, condition: Value, yes: Edge, no: Edge) -> None:
        self.terminate(f"br {condition}, {yes}, {no}", yes, no)

    def enter(self, block: Block) -> list[Value]:
        """Continues in the block, and returns its steered phis."""
        self.blocks.append(block)
        self.current = block
        self.pool = block.pool + block.phis[block.steered:]
        return block.phis[:block.steered]

    def choose(self, condition: Value, kind: Kind, yes: Callable[[], Value],
               no: Callable[[], Value]) -> Value:
        """A conditional expression that evaluates one side only."""
        first, second, after = self.block(), self.block(), self.block(steered=[kind])
        self.branch(condition, Edge(first, []), Edge(second, []))
        for block, side in (first, yes), (second, no):
            self.enter(block)
            self.jump(Edge(after, [side()]))
        return self.enter(after)[0]

    @contextmanager
    def repeated(self, times: float) -> Iterator[None]:
        before = self.frequency
        self.frequency *= times
        yield
        self.frequency = before

    def spend(self, cost: float) -> None:
        self.function.cost += cost * self.frequency

    def affords(self, cost: float) -> bool:
        return self.function.cost + cost * self.frequency <= self.cost_limit

    def run(self, count: int = 0) -> None:
        """Emits up to `count` random statements, by default a few."""
        self.nesting += 1
        menu = [choice for choice in STATEMENTS
                if (not choice.feature or choice.feature in self.module.features)
                and (not choice.nests or self.nesting <= MAX_NESTING)]
        weights = [choice.typical if self.module.typical else choice.weight for choice in menu]
        for _ in range(count or self.random.randint(1, 5)):
            if self.statements_left <= 0:
                break
            self.statements_left -= 1
            self.random.choices(menu, weights)[0].emit(self)
            while len(self.pool) > self.pool_limit:
                self.observe(self.pool.pop(self.random.randrange(len(self.pool))))
        self.nesting -= 1

    def define(self, header: str) -> None:
        lines = [line for block in self.blocks for line in block.text()]
        opening = f"\ndefine {header}{self.module.function_attributes()} {{"
        self.module.entities[self.function.name] = "\n".join([opening, *lines, "}\n"])
