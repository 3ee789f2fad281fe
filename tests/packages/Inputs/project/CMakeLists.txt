cmake_minimum_required(VERSION 3.25)
project(Outside C)

if(FETCH_FROM)
  include(FetchContent)
  FetchContent_Declare(Stillpoint GIT_REPOSITORY ${FETCH_FROM} GIT_TAG main)
  FetchContent_MakeAvailable(Stillpoint)
else()
  find_package(Stillpoint 0.2 REQUIRED)
endif()

add_executable(managed)
stillpoint_target_sources(managed main.c "pair of.ll" OPTIONS --check)
target_include_directories(managed PRIVATE include)
target_compile_definitions(managed PRIVATE "GREETING=\"a b\"")

add_library(pairs SHARED)
stillpoint_target_sources(pairs main.c "pair of.ll" OPTIONS -I${PROJECT_SOURCE_DIR}/include -DGREETING="shared")
file(CONFIGURE OUTPUT plain.c CONTENT "typedef int nothing;")
add_executable(with_library ${PROJECT_BINARY_DIR}/plain.c)
target_link_libraries(with_library PRIVATE pairs)

add_executable(embedding embedding.c)
target_link_libraries(embedding PRIVATE Stillpoint::compiler Stillpoint::runtime)
