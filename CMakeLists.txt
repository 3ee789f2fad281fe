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
