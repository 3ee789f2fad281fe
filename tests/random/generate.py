"""Prints a random LLVM IR program whose output does not depend on where its objects are."""

import argparse
import sys

# Importing a feature registers its statements, and the order of these lines is part of a seed.
import aggregates
import compressed
import copies
import tagged
import vectors
from body import Body, Edge
from calls import PLAIN, call, define_function, define_walk, print_values, walk
from invokes import guarded
from kinds import I64, MAYBE
from module import FEATURES, Function, Module, Recipe
from objects import load, new_node, word
from places import leaves, shape_of, variable

ROUND_COST = 1600  # main repeats its calls until their estimated cost reaches this
CALLS_PER_DRIVER = 8
SMALL_FUNCTIONS = 3  # come first, so that there is always something cheap to call


def define_driver(module: Module, callees: list[Function], name: str) -> Function:
    """Calls each function once, lets no exception out, and prints the checksum."""
    body = Body(module, Function(name, PLAIN))
    node = body.keep(new_node(body))
    for callee in callees:
        body.spend(callee.cost)
        if callee.throws:
            with guarded(body):
                call(body, [callee])
        else:
            call(body, [callee])
        body.retire([node])
        body.pool = [node]
    body.observe(walk(body, node, word(4)))
    print_values(body, body.checksum())
    body.terminate("ret void")
    body.define(f"internal void {name}()")
    return body.function


def define_main(module: Module, drivers: list[Function]) -> None:
    body = Body(module, Function("@main", PLAIN))
    rounds = max(2, round(ROUND_COST / sum(driver.cost for driver in drivers)))
    header, after = body.block(steered=[I64]), body.block()
    body.jump(Edge(header, [word(1)]))
    count, = body.enter(header)
    for driver in drivers:
        call(body, [driver])
    body.branch(body.binary("icmp ult", count, rounds),
                Edge(header, [body.binary("add", count, 1)]), Edge(after, []))
    body.enter(after)
    body.external(None, "@sp_collect")
    for entry in [("@latest", MAYBE, False), *module.variables]:
        for leaf in leaves(body, variable(body, *entry)):
            value = load(body, shape_of(leaf), leaf)
            body.observe(walk(body, value, word(4)) if value.kind == MAYBE else value)
    print_values(body, body.checksum())
    body.terminate("ret i32 0")
    body.define("i32 @main()")


def generate(seed: int, recipe: Recipe, reference: bool) -> str:
    module = Module(seed, recipe, reference)
    functions, size = recipe.functions, recipe.size
    define_walk(module)
    for _ in range(SMALL_FUNCTIONS):
        define_function(module, 2)
    for _ in range(functions):
        define_function(module, module.random.randint(size - size // 3, size + size // 3))
    roots = [function for function in module.functions
             if not function.called or module.random.random() < 2 / functions]
    drivers = [define_driver(module, roots[start:start + CALLS_PER_DRIVER], f"@drive{start}")
               for start in range(0, len(roots), CALLS_PER_DRIVER)]
    define_main(module, drivers)
    return module.text()


def feature_set(text: str) -> frozenset[str]:
    names = frozenset(FEATURES if text == "all" else text.split(",")) - {"", "none"}
    if unknown := names - set(FEATURES):
        raise argparse.ArgumentTypeError(
            f"no feature {', '.join(sorted(unknown))}; there are {', '.join(FEATURES)}")
    return names


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_program_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--features", type=feature_set, default="all",
                        help=f"all (default), none, or some of {','.join(FEATURES)}")
    parser.add_argument("--functions", type=positive, default=7)
    parser.add_argument("--size", type=positive, default=30, help="statements in a function")
    parser.add_argument("--typical", action="store_true",
                        help="mostly calls, allocation and references, as for a benchmark")
    parser.add_argument("--held", type=int, default=0,
                        help="references that each function keeps from its start to its end")
    parser.add_argument("--aarch64", action="store_true", help="for AArch64 Linux")


def recipe_of(options: argparse.Namespace) -> Recipe:
    return Recipe(options.features, options.functions, options.size, options.typical,
                  options.held, options.aarch64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_options(parser)
    parser.add_argument("--reference", action="store_true",
                        help="the same program for stock clang and Inputs/still_heap.c")
    options = parser.parse_args()
    sys.stdout.write(generate(options.seed, recipe_of(options), options.reference))


if __name__ == "__main__":
    main()
