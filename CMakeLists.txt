cmake_minimum_required(VERSION 3.25)
project(Stillpoint VERSION 0.2.0 LANGUAGES C ASM
  DESCRIPTION "Precise, moving garbage collection for LLVM IR")

option(STILLPOINT_WERROR "Treat warnings as errors" OFF)
option(STILLPOINT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(STILLPOINT_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
else()
  set(BUILD_TESTING OFF)
endif()
if(BUILD_TESTING)
  enable_testing()
endif()

# A project without a type of build still wants a fast compiler and collector.
add_compile_options($<$<CONFIG:>:-O2> $<$<BOOL:${STILLPOINT_WERROR}>:-Werror>)
if(STILLPOINT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined)
  # Dead stripping needs a common symbol, which the static library cannot hide.
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -O1 -g
    -fno-sanitize-address-globals-dead-stripping)
  add_link_options(${sanitizers})
endif()

add_subdirectory(runtime)
add_subdirectory(src)
include(packaging/StillpointFunctions.cmake)
if(BUILD_TESTING)
  add_subdirectory(tests/unit)
endif()

# With a cross compiler, `stillpoint build` can link programs for AArch64 as well.
find_program(AARCH64_COMPILER aarch64-linux-gnu-gcc)
if(AARCH64_COMPILER AND PROJECT_IS_TOP_LEVEL)
  include(ExternalProject)
  ExternalProject_Add(aarch64_runtime
    SOURCE_DIR ${PROJECT_SOURCE_DIR}/runtime
    BINARY_DIR ${PROJECT_BINARY_DIR}/aarch64
    CMAKE_ARGS -DCMAKE_C_COMPILER=${AARCH64_COMPILER} -DCMAKE_SYSTEM_NAME=Linux
               -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF
               -DCMAKE_COMPILE_WARNING_AS_ERROR=${STILLPOINT_WERROR}
    INSTALL_COMMAND ${CMAKE_COMMAND} -E copy lib/libstillpoint_runtime.a
                    ${PROJECT_BINARY_DIR}/lib/stillpoint/aarch64/libstillpoint_runtime.a)
  file(GLOB_RECURSE runtime_files CONFIGURE_DEPENDS abi/* include/stillpoint.h runtime/*)
  ExternalProject_Add_StepDependencies(aarch64_runtime build ${runtime_files})
endif()

if(STILLPOINT_INSTALL)
  include(packaging/install.cmake)
endif()
