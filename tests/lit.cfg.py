"""Configures lit for the tests in this folder; docs/contributing.md describes their layout."""

import os
import shlex
import sys

import lit.formats

tests = os.path.dirname(os.path.abspath(__file__))
root = os.path.dirname(tests)
build = os.path.abspath(os.environ.get("STILLPOINT_BUILD", os.path.join(root, "build")))

config.name = "stillpoint"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".c", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = tests
config.test_exec_root = os.path.join(build, "lit")

config.environment["PATH"] = os.pathsep.join([build, "/usr/lib/llvm-22/bin", os.environ["PATH"]])
config.environment["STILLPOINT_CHECK"] = "1"

config.substitutions += [
    ("%python", shlex.quote(sys.executable)),
    ("%cc", shlex.join(["clang-22", "-I", os.path.join(root, "include")])),
    ("%everywhere", shlex.quote(os.path.join(tests, "Inputs", "everywhere"))),
    ("%boxes", shlex.quote(os.path.join(tests, "Inputs", "boxes.c"))),
    ("%runtime", shlex.quote(os.path.join(build, "lib", "libstillpoint_runtime.a"))),
    ("%root", shlex.quote(root)),
]

with open("/proc/cpuinfo") as processors:
    if "avx2" in processors.read().split():
        config.available_features.add("avx2")
