find_library(CMOCKA cmocka REQUIRED)

add_executable(encoder_test encoder_test.c)
target_link_libraries(encoder_test PRIVATE stillpoint_compiler ${CMOCKA})
target_link_options(encoder_test PRIVATE -fuse-ld=lld -Wl,--gc-sections)
add_test(NAME encoder COMMAND encoder_test)
