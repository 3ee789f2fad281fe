find_library(CMOCKA cmocka REQUIRED)

add_executable(encoder_test encoder_test.c)
target_link_libraries(encoder_test PRIVATE stillpoint_whole ${CMOCKA})
add_test(NAME encoder COMMAND encoder_test)

if(STILLPOINT_SANITIZE)
  get_target_property(sources stillpoint_objects SOURCES)
  list(FILTER sources INCLUDE REGEX "/(abi|inspect)/|/ir/(text|limits)\\.c$")
  set_source_files_properties(${sources} TARGET_DIRECTORY stillpoint_objects
    PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  add_executable(fuzz_readers fuzz_readers.c)
  target_link_libraries(fuzz_readers PRIVATE stillpoint_whole -fsanitize=fuzzer)
endif()
