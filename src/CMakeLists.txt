find_program(LLVM_CONFIG NAMES llvm-config-22 REQUIRED)

function(ask_llvm variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_headers --includedir)
ask_llvm(llvm_tools --bindir)
# With LLVM's static archives the command starts several times faster than with its shared library.
ask_llvm(llvm_archives --link-static --libfiles irreader bitwriter passes x86 aarch64)

add_library(stillpoint_settings INTERFACE)
target_include_directories(stillpoint_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(stillpoint_settings SYSTEM INTERFACE ${llvm_headers})
target_compile_definitions(stillpoint_settings INTERFACE _GNU_SOURCE)
target_compile_options(stillpoint_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes
  -Wmissing-prototypes -Wno-missing-field-initializers -UNDEBUG
  $<$<BOOL:${STILLPOINT_WERROR}>:-Werror>)

file(GLOB library_sources CONFIGURE_DEPENDS */*.c)
list(FILTER library_sources EXCLUDE REGEX "/cli/[^/]*$")
add_library(stillpoint_compiler STATIC ${library_sources}
  ${PROJECT_SOURCE_DIR}/abi/stack_map.c ${PROJECT_SOURCE_DIR}/abi/llvm_map.c)
target_link_libraries(stillpoint_compiler PUBLIC stillpoint_settings
  PRIVATE ${llvm_archives} dw elf jansson z zstd stdc++ m)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(stillpoint ${command_sources})
target_link_libraries(stillpoint PRIVATE stillpoint_compiler)
target_compile_definitions(stillpoint PRIVATE
  STILLPOINT_VERSION="${PROJECT_VERSION}"
  STILLPOINT_CLANG="${llvm_tools}/clang"
  STILLPOINT_HEADERS="include"
  STILLPOINT_RUNTIME="lib/libstillpoint_runtime.a"
  STILLPOINT_AARCH64_RUNTIME="aarch64/lib/libstillpoint_runtime.a"
  STILLPOINT_LINKER_SCRIPT="lib/llvm_stackmaps.ld")
# At a fixed address, LLVM's tables need no relocation at start-up.
target_link_options(stillpoint PRIVATE -fuse-ld=lld -no-pie -Wl,--gc-sections -Wl,--as-needed)
set_target_properties(stillpoint PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
add_dependencies(stillpoint stillpoint_runtime)
configure_file(${PROJECT_SOURCE_DIR}/include/stillpoint.h ${CMAKE_BINARY_DIR}/include/stillpoint.h COPYONLY)
