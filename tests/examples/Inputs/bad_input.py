"""Gives `sprig` texts at and past its limits, and checks its status and all that it prints."""

import random
import subprocess
from pathlib import Path


def run(text, *options):
    Path("in").write_bytes(text if isinstance(text, bytes) else text.encode())
    done = subprocess.run(["sprig", *options, "in"], capture_output=True, timeout=60)
    return done.returncode, done.stdout.decode(), done.stderr.decode(errors="replace")


def names(count):
    return " ".join(f"v{i}" for i in range(count))


def numbers(count):
    return " ".join(map(str, range(count)))


REFUSED = [
    ("(print 1)\n(print (+ 1 2)\n\n", 2, "this ( is never closed"),
    ("(print 1))", 1, "this ) closes nothing"),
    ('\n"text\n\n', 2, "this string has no closing quote"),
    ('"\\', 1, 'a backslash goes before n, \\ or "'),
    ("(" * 1_000_000, 1, "lists nest more than 200 deep"),
    ("(do " * 201 + "1" + ")" * 201, 1, "lists nest more than 200 deep"),
    ("\0", 1, "the byte 0x00 belongs in a string or a comment"),
    ("é", 1, "the byte 0xc3 belongs in a string or a comment"),
    (b"\xef\xbb(print 1)", 1, "the byte 0xef belongs in a string or a comment"),
    ("2305843009213693952", 1, "2305843009213693952 is not an integer of 62 bits"),
    ("-" + "9" * 30, 1, "-" + "9" * 30 + " is not an integer of 62 bits"),
    ("1.5", 1, "1.5 is not an integer of 62 bits"),
    ("()", 1, "() calls nothing"),
    ("(let (x) x)", 1, "expected (let ((NAME VALUE)...) BODY...)"),
    ("(lambda (1) 1)", 1, "expected a name"),
    ("(define () 1)", 1, "expected a name"),
    ("(define + 1)", 1, "+ is built in, and cannot be a variable"),
    ("(lambda ()\n(define x 1))", 2, "define is for the top level; use let here"),
    ("(get 1)", 1, "wrong number of arguments: get takes 2, and got 1"),
    (f"(lambda ({names(251)}) 1)", 1, "more than 250 variables are in scope"),
    (f"(f {numbers(251)})", 1, "a call has more than 250 arguments"),
]
for text, line, cause in REFUSED:
    answer = run(text)
    assert answer == (1, "", f"in:{line}: error: {cause}\n"), (text[:50], answer)

ACCEPTED = [
    ("", ""),
    ("; only a comment", ""),
    ("(print " + "(+ 1 " * 199 + "0" + ")" * 200, "199\n"),
    (f"(print ((lambda ({names(250)}) ((lambda () (- v249 v1)))) {numbers(250)}))", "248\n"),
    (f"(print (get (vector {numbers(1000)}) 999))", "999\n"),
    ('(print "%s\0%n")', "%s\0%n\n"),
]
for text, output in ACCEPTED:
    answer = run(text)
    assert answer == (0, output, ""), (text[:50], answer)

PROGRAM = '; comment\n(print (length "a\nb"))\n\n(print\n  (/ 1 0))\n'
for mark in ("", "\ufeff"):
    for ending in ("\n", "\r\n", "\r"):
        answer = run(mark + PROGRAM.replace("\n", ending))
        assert answer == (1, "3\n", "in:6: error: division by zero\n"), (mark, ending, answer)

Path("older.o").write_text("older")
assert run("(", "-o", "older.o")[0] == 1 and Path("older.o").read_text() == "older"

# Random forms, most of them nonsense: each is run or refused, and the REPL goes on to the end.
HEADS = "define lambda let set! do if and or try catch finally + < vector get string throw x".split()
ATOMS = ["x", "y", "1", '"s"', "nil", "()", "(x)", "((x 1))", "(catch x x)", "(finally y)"]
chance = random.Random(1)


def form(depth):
    if depth == 0 or chance.random() < 0.4:
        return chance.choice(ATOMS)
    parts = [form(depth - 1) for _ in range(chance.choice([0, 1, 2, 2, 2, 3]))]
    return f"({chance.choice(HEADS)} {' '.join(parts)})"


entries = "".join(form(3) + "\n" for _ in range(1500)) + '"the end"'
done = subprocess.run(["sprig"], input=entries, capture_output=True, text=True, timeout=120)
assert done.returncode == 0 and done.stdout.endswith("the end\n"), done.stderr[-500:]
strange = [line for line in done.stderr.splitlines() if "in @" in line or line[:5] != "repl:"]
assert not strange, strange[:5]
