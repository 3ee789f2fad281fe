"""Gives the command ordinary files saved in odd ways, and bad files. The argument is a folder."""

import os
import random
import subprocess
import sys
from pathlib import Path

IR = b"""; sums a box
declare ptr addrspace(1) @sp_alloc(i64, i64)
define i32 @main() gc "stillpoint" {
  %box = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  %wide = alloca i128
  store volatile i128 0, ptr %wide
  store i32 42, ptr addrspace(1) %box
  %other = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  %value = load i32, ptr addrspace(1) %box
  ret i32 %value
}
"""
C = b"""/* the same */
#include <stillpoint.h>
int main(void) {
  int SP_GC *box = sp_alloc(0, 8);
  *box = 42;
  sp_collect();
  return *box;
}
"""


def run(*words, given=None):
    return subprocess.run(words, input=given, capture_output=True, timeout=120,
                          env={**os.environ, "SP_STRESS": "1"})


def saved(name, contents):
    Path(name).write_bytes(contents)
    return "./" + name if name.startswith("-") else name


def ordinary_files():
    described = run("clang", "-S", "-emit-llvm", "-xc", "-", "-o-", given=b"").stdout
    target = b"".join(line for line in described.splitlines(True) if line.startswith(b"target"))
    bitcode = run("llvm-as", given=target + IR).stdout
    clean = run("stillpoint", "compile", saved("clean.ll", IR), "-o", "-").stdout
    assert clean.startswith(b"\x7fELF")
    names = ["x.c", "x.bc", "x.o", "x.so", "x", "x.LL", "a b'\"$(x);&.ll", "-x.ll", "@x", "é\n\udcff"]
    forms = [b"\xef\xbb\xbf" + IR, IR.replace(b"\n", b"\r\n"), IR.rstrip(), target + IR, bitcode]
    for name, contents in [(name, IR) for name in names] + [("x.ll", form) for form in forms]:
        path = saved(name, contents)
        assert run("stillpoint", "compile", path, "-o", "-").stdout == clean, (name, contents)
        assert run("stillpoint", "run", path).returncode == 42, (name, contents)
    assert b"%wide, align 16" in run("stillpoint", "rewrite", "clean.ll", "-S", "-o", "-").stdout
    windows = b"\xef\xbb\xbf" + C.replace(b"\n", b"\r\n")
    for name, contents in [("y.C", C), ("y.ll", C), ("@y $(x).c", C), ("y.c", windows)]:
        assert run("stillpoint", "run", saved(name, contents)).returncode == 42, name
    for stream in ["-", "/dev/stdin"]:
        assert run("stillpoint", "run", stream, given=C).returncode == 42
    assert len({run("stillpoint", "compile", "-g", "-", "-o", "-", given=C).stdout for _ in "ab"}) == 1
    assert run("stillpoint", "rewrite", saved("y.txt", C), "-o", "y.txt").returncode == 2
    assert run("stillpoint", "compile", "clean.ll", "-o", "n" * 255).returncode == 0
    assert run("stillpoint", "run", saved("object.c", clean)).returncode == 42
    return bitcode, clean


def refused(name, contents, cause, command="compile"):
    older = ["-o", saved("older.o", b"older")] if command == "compile" else []
    result = run("stillpoint", command, saved(name, contents), *older)
    message = result.stderr.decode(errors="replace")
    assert result.returncode == 1 and name in message and cause in message, (name, result)
    assert len(message) < 3000 and (not older or Path("older.o").read_bytes() == b"older"), name


def bad_files(bitcode, clean):
    refused("cut.ll", IR[:-30], "error: ")
    refused("cut.bc", bitcode[:len(bitcode) // 2], "damaged")
    refused("image.ll", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "neither LLVM bitcode")
    refused("wide.ll", IR.decode().encode("utf-16"), "UTF-8")
    refused("object.ll", clean, "machine code")
    refused("deep.ll", b"@x = external global " + b"[1 x " * 200_000, "nest more than 1000")
    refused("cut.o", clean[:-200], "damaged", "maps")
    refused("text.o", IR, "not an ELF", "maps")
    chain = "".join(f"%t{i + 1} = type {{ %t{i} }}\n" for i in range(3000))
    refused("chain.ll", f"%t0 = type {{ i8 }}\n{chain}@x = global %t3000 undef".encode(), "nest")
    backwards = "\n".join(reversed(chain.splitlines()))
    refused("back.ll", f"{backwards}\n%t0 = type {{ i8 }}".encode(), "named types nest")
    both = "".join(f"%t{i + 1} = type {'{' * 40} %t{i} {'}' * 40}\n" for i in range(40))
    refused("both.ll", f"%t0 = type {{ i8 }}\n{both}".encode(), "named types nest")
    for large in ["[100000000 x i64]", "<10000000 x i64>", "i8000000"]:
        copy = f"define void @f(ptr %p) {{\n%v = load {large}, ptr %p\nstore {large} %v, ptr null\n"
        refused("large.ll", f"{copy}ret void }}".encode(), "which is the limit")
    with open("huge.ll", "wb") as file:
        file.truncate(2**30 + 1)
    result = run("stillpoint", "verify", "huge.ll")
    os.remove("huge.ll")
    assert result.returncode == 1 and b"huge.ll is larger than 1 GB" in result.stderr
    nested = b"@x = external global " + b"[1 x " * 999 + b"i8" + b"]" * 999
    assert run("stillpoint", "verify", saved("nested.ll", nested)).returncode == 0


def damaged_files(bitcode, clean):
    choose = random.Random(1)
    for command, contents in [("verify", bitcode), ("maps", clean)]:
        for _ in range(150):
            damaged = bytearray(contents)
            for _ in range(3):
                damaged[choose.randrange(4, len(damaged))] = choose.randrange(256)
            result = run("stillpoint", command, saved("damaged", damaged))
            assert result.returncode == 0 or (
                result.returncode == 1 and b"damaged" in result.stderr), result


os.chdir(sys.argv[1])
samples = ordinary_files()
bad_files(*samples)
if "-fsanitize" not in os.environ["CFLAGS"]:  # which would report what LLVM's reader does
    damaged_files(*samples)
