find_library(CMOCKA cmocka REQUIRED)

add_executable(encoder_test encoder_test.c)
target_link_libraries(encoder_test PRIVATE stillpoint_whole ${CMOCKA})
add_test(NAME encoder COMMAND encoder_test)
