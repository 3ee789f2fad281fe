cmake_minimum_required(VERSION 3.25)
project(Sprig LANGUAGES C)
find_package(Stillpoint REQUIRED)

# The run-time support is managed C. Programs that are compiled ahead of time link it too.
add_library(sprig_runtime STATIC)
stillpoint_target_sources(sprig_runtime
  runtime/builtins.c runtime/errors.c runtime/print.c runtime/start.c OPTIONS --tagging=odd-ints)

# The compiler is plain C. It exports the support, whole, for code in the JIT, and nothing of its own.
add_executable(sprig emit.c ir.c main.c parse.c read.c session.c unit.c)
target_link_libraries(sprig PRIVATE Stillpoint::compiler $<LINK_LIBRARY:WHOLE_ARCHIVE,sprig_runtime>)
set_target_properties(sprig PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET hidden)
