find_library(CMOCKA cmocka REQUIRED)

# `flags` is a sum of the sp_unit_flags in abi/unit.h.
function(add_runtime_test name source flags)
  math(EXPR flags "${flags}")
  add_executable(${name} ${source} unit.c)
  target_compile_definitions(${name} PRIVATE "UNIT_FLAGS=${flags}")
  target_link_libraries(${name} PRIVATE
    stillpoint_runtime stillpoint_runtime_options ${CMOCKA} -pthread)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

function(add_graph_test mode flags)
  set(name runtime_graph_${mode})
  add_runtime_test(${name} graph_test.c ${flags})
  add_test(NAME ${name}_stress COMMAND ${name})
  set_tests_properties(${name}_stress PROPERTIES ENVIRONMENT SP_STRESS=1)
endfunction()

set(barriers 1)
set(interior 4)
set(compressed 8)
set(even_ints 16)
set(odd_ints 32)

add_runtime_test(runtime_heap heap_test.c ${barriers})
add_runtime_test(runtime_walk "walk_test.c;frames.S" ${barriers})
target_compile_definitions(runtime_walk PRIVATE MAP_SIZE=64)
add_graph_test(plain ${barriers})
add_graph_test(no_barriers 0)
add_graph_test(interior ${barriers}+${interior})
add_graph_test(compressed ${barriers}+${compressed})
add_graph_test(even_ints ${barriers}+${even_ints})
add_graph_test(odd_ints_compressed ${barriers}+${odd_ints}+${compressed})
add_graph_test(everything ${barriers}+${even_ints}+${compressed}+${interior})

add_runtime_test(runtime_later_version graph_test.c ${barriers})
target_compile_definitions(runtime_later_version PRIVATE UNIT_VERSION=2)
set_tests_properties(runtime_later_version PROPERTIES
  PASS_REGULAR_EXPRESSION "format version 2, and this runtime reads version 1")
