"""Compiles a module for each 64-bit CPU of llc's list, and compares the use of wide registers."""

import re
import subprocess
import sys


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)


names = re.findall(r"Select the (\S+) processor", run("llc", "-mtriple=x86_64", "-mcpu=help").stderr)
assert "haswell" in names
for name in names:
    theirs = run("llc", "-mtriple=x86_64", f"-mcpu={name}", sys.argv[1], "-o", "-")
    ours = run("stillpoint", "compile", f"--cpu={name}", "--emit=asm", sys.argv[1], "-o", "-")
    assert (theirs.returncode == 0) == (ours.returncode == 0), (name, ours.stderr)
    assert ("ymm" in theirs.stdout) == ("ymm" in ours.stdout), name
