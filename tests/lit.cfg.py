"""Configures lit for the tests in this folder; docs/contributing.md describes their layout."""

import os
import re
import shlex
import subprocess
import sys

import lit.formats

tests = os.path.dirname(os.path.abspath(__file__))
root = os.path.dirname(tests)
build = os.path.abspath(os.environ.get("STILLPOINT_BUILD", os.path.join(root, "build")))
with open(os.path.join(build, "CMakeCache.txt")) as cache:
    settings = dict(re.findall(r"^(\w+):\w+=(.*)$", cache.read(), re.M))


def ask_llvm(question: str) -> str:
    return subprocess.check_output([settings["LLVM_CONFIG"], question], text=True).strip()


config.name = "stillpoint"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".c", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = tests
config.test_exec_root = os.path.join(build, "lit")
lit_config.maxIndividualTestTime = 600

sanitizers = ["-fsanitize=address,undefined"] if settings["STILLPOINT_SANITIZE"] == "ON" else []
config.environment.update(
    PATH=os.pathsep.join([build, ask_llvm("--bindir"), os.environ["PATH"]]),
    STILLPOINT_BUILD=build, STILLPOINT_LLVM=ask_llvm("--bindir"), STILLPOINT_CHECK="1",
    CFLAGS=" ".join(sanitizers), LDFLAGS=" ".join(sanitizers))
config.available_features.add("llvm-" + ask_llvm("--version").split(".")[0])
if sanitizers:
    config.available_features.add("sanitized")
    # The runtime needs the sanitizers' libraries of the compiler that built it.
    config.environment["CC"] = "clang"
    # A report must not pass for the status of a refusal.
    config.environment["ASAN_OPTIONS"] = config.environment["UBSAN_OPTIONS"] = "exitcode=99"

libraries = os.path.join(build, "lib")
config.substitutions += [
    ("%python", shlex.quote(sys.executable)),
    ("%cc", shlex.join(["clang", *sanitizers, "-I", os.path.join(root, "include")])),
    ("%everywhere", shlex.quote(os.path.join(tests, "Inputs", "everywhere"))),
    ("%boxes", shlex.quote(os.path.join(tests, "Inputs", "boxes.c"))),
    ("%runtime", shlex.quote(os.path.join(libraries, "libstillpoint_runtime.a"))),
    ("%library", shlex.join(["-isystem", ask_llvm("--includedir"), "-L", libraries, "-lstillpoint",
                             ask_llvm("--libfiles"), f"-Wl,-rpath,{libraries}"])),
    ("%status", "sh -c '\"$@\" 2>&1; echo status $?' -"),
    ("%binaries", shlex.quote(build)),
    ("%root", shlex.quote(root)),
]

with open("/proc/cpuinfo") as processors:
    if "avx2" in processors.read().split():
        config.available_features.add("avx2")
