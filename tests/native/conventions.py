"""Calls between our code and llc's, both ways, with random signatures as clang lowers them."""

import random
from pathlib import Path

from tools import Failure, by_llc, by_us, execute, link

SCALARS = ["_Bool", "signed char", "unsigned char", "short", "unsigned short", "int", "long",
           "__int128", "_BitInt(37)", "_Float16", "float", "float", "double", "double",
           "long double", "__float128", "_Complex float", "_Complex double", "_Complex long double"]
VECTORS = {"v2f": ("float", 2), "v4f": ("float", 4), "v2d": ("double", 2), "v8s": ("short", 8),
           "v4c": ("char", 4), "v8i": ("int", 8)}
PROMOTED = {"_Bool", "signed char", "unsigned char", "short", "unsigned short", "_Float16", "float"}

# Each type has the paths from a value of it to its scalars.
Types = dict[str, list[str]]


def make_types(rng: random.Random) -> tuple[Types, str]:
    types: Types = {name: [""] for name in SCALARS}
    text = "#include <stdarg.h>\n#include <stdlib.h>\n"
    for name, (lane, lanes) in VECTORS.items():
        text += f"typedef {lane} {name} __attribute__((vector_size({lanes} * sizeof({lane}))));\n"
        types[name] = [f"[{i}]" for i in range(lanes)]
    for number in range(12):
        fields = rng.choices(list(types), k=rng.choice([1, 2, 2, 3, 4]))
        members = " ".join(f"{field} m{i};" for i, field in enumerate(fields))
        padding = f"char pad[{rng.choice([3, 200])}];" * (rng.random() < 0.15)
        text += f"typedef struct {{ {members} {padding} }} s{number};\n"
        types[f"s{number}"] = [f".m{i}{path}" for i, field in enumerate(fields)
                               for path in types[field]]
    return types, text


def fill_and_check(types: Types, kind: str, name: str, rng: random.Random) -> tuple[str, str]:
    values = [(f"{name}{path}", rng.randrange(-100, 100)) for path in types[kind]]
    return ("".join(f"{place} = {value};" for place, value in values),
            "".join(f"if ({place} != (__typeof__({place})){value}) abort();"
                    for place, value in values))


def make_sources(rng: random.Random) -> tuple[str, str]:
    types, header = make_types(rng)
    callers, callees, count = header, header, 30
    for number in range(count):
        result, *named = rng.choices(list(types), k=rng.randrange(2, 14))
        unnamed = rng.choices(sorted(set(types) - PROMOTED), k=rng.choice([0, 0, 3, 10]))
        parameters = [f"{kind} a{i}" for i, kind in enumerate(named)] + ["int last"]
        signature = f"{result} f{number}({', '.join(parameters + ['...'] * bool(unnamed))})"
        callers += f"{signature};\nstatic void call{number}(void) {{\n"
        callees += f"{signature} {{\n" + "va_list list; va_start(list, last);\n" * bool(unnamed)
        for i, kind in enumerate(named + unnamed):
            fill, check = fill_and_check(types, kind, f"a{i}", rng)
            callers += f"{kind} a{i}; {fill}\n"
            callees += f"{kind} a{i} = va_arg(list, {kind});" * (i >= len(named)) + f"{check}\n"
        arguments = [f"a{i}" for i in range(len(named + unnamed))]
        arguments.insert(len(named), "0")
        fill, check = fill_and_check(types, result, "r", rng)
        callers += f"{result} r = f{number}({', '.join(arguments)}); {check}\n}}\n"
        callees += f"{result} r; {fill} return r;\n}}\n"
    calls = "".join(f"call{number}();" for number in range(count))
    return callers + f"int main(void) {{ {calls} }}\n", callees


def conventions(seed: int, work: Path, cpu: str) -> bool:
    """A seed on which clang disagrees with itself proves nothing, and is passed over."""
    modules = []
    for name, text in zip(["callers", "callees"], make_sources(random.Random(seed))):
        (work / f"{name}.c").write_text(text)
        modules.append(work / f"{name}.bc")
        execute(["clang", f"-O{seed % 2 * 2}", f"-march={cpu}", "-fPIC", "-w", "-c", "-emit-llvm",
                 work / f"{name}.c", "-o", modules[-1]])
    theirs = [by_llc(module, "-O1") for module in modules]
    try:
        execute([link(*theirs)])
    except Failure:
        return False
    execute([link(by_us(modules[0], "--check"), theirs[1])])
    execute([link(by_us(modules[1], "--check"), theirs[0])])
    return True
