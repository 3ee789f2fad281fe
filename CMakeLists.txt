cmake_minimum_required(VERSION 3.25)
project(Stillpoint VERSION 0.1.0 LANGUAGES C ASM)

option(STILLPOINT_WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests" OFF)
if(BUILD_TESTING)
  enable_testing()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_subdirectory(runtime)
add_subdirectory(src)
if(BUILD_TESTING AND EXISTS ${PROJECT_SOURCE_DIR}/tests/unit/CMakeLists.txt)
  add_subdirectory(tests/unit)
endif()

# With a cross compiler, `stillpoint build` can link programs for AArch64 as well.
find_program(AARCH64_COMPILER aarch64-linux-gnu-gcc)
if(AARCH64_COMPILER)
  include(ExternalProject)
  ExternalProject_Add(aarch64_runtime
    SOURCE_DIR ${PROJECT_SOURCE_DIR}/runtime
    BINARY_DIR ${CMAKE_BINARY_DIR}/aarch64
    CMAKE_ARGS -DCMAKE_C_COMPILER=${AARCH64_COMPILER} -DCMAKE_SYSTEM_NAME=Linux
               -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF
    INSTALL_COMMAND "")
  file(GLOB_RECURSE runtime_files CONFIGURE_DEPENDS abi/* include/stillpoint.h runtime/*)
  ExternalProject_Add_StepDependencies(aarch64_runtime build ${runtime_files})
endif()
