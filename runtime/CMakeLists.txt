# The runtime builds as part of the project, or alone for another target:
#   cmake -S runtime -B build-aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
#         -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
cmake_minimum_required(VERSION 3.20)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The type of build")
  project(stillpoint_runtime C)
  enable_testing()
endif()
enable_language(ASM)

get_filename_component(root "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)

add_library(stillpoint_runtime_options INTERFACE)
target_include_directories(stillpoint_runtime_options INTERFACE "${root}")
target_compile_definitions(stillpoint_runtime_options INTERFACE _GNU_SOURCE)
# The collector reads the same memory as headers, references and bytes.
set(c_options -std=gnu11 -fvisibility=hidden -fno-strict-aliasing -fasynchronous-unwind-tables
  -ffunction-sections -fdata-sections -Wall -Wextra -Wpedantic -Wshadow -Wconversion
  -Wno-sign-conversion -Wstrict-prototypes -Wmissing-prototypes)
target_compile_options(stillpoint_runtime_options INTERFACE "$<$<COMPILE_LANGUAGE:C>:${c_options}>")

add_library(stillpoint_roots_objects OBJECT
  "${root}/abi/llvm_map.c" "${root}/abi/stack_map.c"
  roots/compact_source.c roots/entries.S roots/foreign.c roots/forks.c roots/gathered.c
  roots/jit.c roots/library_calls.c roots/llvm_source.c roots/loader.c
  roots/overflow.c roots/sections.c roots/signals.c roots/sites.c roots/stacks.c roots/threads.c
  roots/units.c roots/unwind_from.S roots/walk.c support/event.c support/fatal.c support/vector.c)
add_library(stillpoint_roots STATIC $<TARGET_OBJECTS:stillpoint_roots_objects> roots/no_collector.c)
add_library(stillpoint_runtime STATIC $<TARGET_OBJECTS:stillpoint_roots_objects>
  heap/collector.c heap/container.c heap/crew.c heap/entries.S heap/ephemerons.c heap/handles.c
  heap/layouts.c heap/memory.c heap/mutator.c heap/nursery.c heap/old_space.c heap/pins.c
  heap/policy.c heap/references.c heap/remembered.c heap/settings.c heap/stats.c heap/stress.c
  heap/trace.c heap/trace_loop.c)
target_sources(stillpoint_runtime PRIVATE heap/exports.c)
# Their clean-ups run when an exception passes through them.
set_source_files_properties(roots/library_calls.c roots/loader.c roots/signals.c roots/stacks.c
  roots/threads.c PROPERTIES COMPILE_OPTIONS -fexceptions)
configure_file(llvm_stackmaps.ld "${PROJECT_BINARY_DIR}/lib/llvm_stackmaps.ld" COPYONLY)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(stillpoint_runtime PRIVATE heap/barrier_x86_64.c)
  # Optimized in every type of build: unoptimized code would need an aligned stack.
  set_source_files_properties(heap/barrier_x86_64.c PROPERTIES
    COMPILE_OPTIONS "-mgeneral-regs-only;-O2;-fno-sanitize=all")
endif()

foreach(target stillpoint_roots_objects stillpoint_roots stillpoint_runtime)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:stillpoint_runtime_options>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endforeach()

target_link_libraries(stillpoint_runtime INTERFACE m pthread)
# A program that only opens managed libraries needs the runtime too.
target_link_options(stillpoint_runtime INTERFACE LINKER:-u,sp_alloc)
target_include_directories(stillpoint_runtime INTERFACE
  "$<BUILD_INTERFACE:${root}/include>" $<INSTALL_INTERFACE:include>)
target_link_libraries(stillpoint_roots INTERFACE pthread)
target_compile_definitions(stillpoint_roots INTERFACE _GNU_SOURCE)
target_include_directories(stillpoint_roots INTERFACE
  "$<BUILD_INTERFACE:${root}>" $<INSTALL_INTERFACE:include/stillpoint/roots>)
foreach(name runtime roots)
  add_library(Stillpoint::${name} ALIAS stillpoint_${name})
  set_target_properties(stillpoint_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
