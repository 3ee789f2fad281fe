find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config-19 llvm-config REQUIRED)

function(ask_llvm variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_version --version)
string(REGEX MATCH "^[0-9]+" llvm_major ${llvm_version})
if(NOT llvm_major MATCHES "^(19|22)$")
  message(FATAL_ERROR "Stillpoint builds against LLVM 19 or 22, and ${LLVM_CONFIG} is of "
                      "${llvm_version}. Install llvm-22-dev, or set LLVM_CONFIG.")
endif()
set(llvm_major ${llvm_major} PARENT_SCOPE)
ask_llvm(llvm_headers --includedir)
ask_llvm(llvm_tools --bindir)
ask_llvm(llvm_shared --link-shared --libfiles)
ask_llvm(llvm_archives --link-static --libfiles irreader bitwriter passes x86 aarch64)
set(llvm_headers ${llvm_headers} PARENT_SCOPE)
set(llvm_shared ${llvm_shared} PARENT_SCOPE)
set(system_libraries dw elf jansson m pthread)

add_library(stillpoint_settings INTERFACE)
target_include_directories(stillpoint_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(stillpoint_settings SYSTEM INTERFACE ${llvm_headers})
target_compile_definitions(stillpoint_settings INTERFACE _GNU_SOURCE
  $<$<BOOL:${STILLPOINT_SANITIZE}>:STILLPOINT_SANITIZED="${sanitizers}">)
target_compile_options(stillpoint_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes
  -Wmissing-prototypes -Wno-missing-field-initializers -UNDEBUG
  $<$<EQUAL:${llvm_major},19>:-Wno-switch>)

file(GLOB library_sources CONFIGURE_DEPENDS */*.c)
list(FILTER library_sources EXCLUDE REGEX "/cli/[^/]*$")
add_library(stillpoint_objects OBJECT ${library_sources}
  ${PROJECT_SOURCE_DIR}/abi/stack_map.c ${PROJECT_SOURCE_DIR}/abi/llvm_map.c)
target_link_libraries(stillpoint_objects PUBLIC stillpoint_settings)
target_compile_options(stillpoint_objects PRIVATE -fPIC -fno-semantic-interposition)
set_source_files_properties(driver/compile.c PROPERTIES
  COMPILE_DEFINITIONS STILLPOINT_VERSION="${PROJECT_VERSION}")

# libstillpoint.so shares LLVM's library with the program, whose modules it must understand.
add_library(stillpoint_compiler SHARED $<TARGET_OBJECTS:stillpoint_objects>)
target_link_libraries(stillpoint_compiler PRIVATE ${llvm_shared} ${system_libraries})
target_link_options(stillpoint_compiler PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(stillpoint_compiler PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map INSTALL_RPATH_USE_LINK_PATH ON)

# libstillpoint.a is for a program that brings its own LLVM. Its one object hides our other names.
add_custom_command(OUTPUT stillpoint.o
  COMMAND ${CMAKE_LINKER} -r $<TARGET_OBJECTS:stillpoint_objects> -o stillpoint.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard -G "stillpoint_*" -G "__jit_debug_*" stillpoint.o
  DEPENDS stillpoint_objects $<TARGET_OBJECTS:stillpoint_objects> COMMAND_EXPAND_LISTS VERBATIM)
add_library(stillpoint_compiler_static STATIC stillpoint.o)
target_link_libraries(stillpoint_compiler_static INTERFACE ${system_libraries})

foreach(name compiler compiler_static)
  add_library(Stillpoint::${name} ALIAS stillpoint_${name})
  target_include_directories(stillpoint_${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_include_directories(stillpoint_${name} SYSTEM INTERFACE ${llvm_headers})
  set_target_properties(stillpoint_${name} PROPERTIES
    OUTPUT_NAME stillpoint EXPORT_NAME ${name} LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()
target_link_libraries(stillpoint_compiler INTERFACE ${llvm_shared})

# With LLVM's static archives, at a fixed address, the command starts several times faster.
add_library(stillpoint_whole INTERFACE)
target_link_libraries(stillpoint_whole INTERFACE
  stillpoint_settings $<TARGET_OBJECTS:stillpoint_objects> ${llvm_archives} ${system_libraries} z zstd stdc++)
target_link_options(stillpoint_whole INTERFACE -no-pie LINKER:--gc-sections,--as-needed)
if(EXISTS ${llvm_tools}/ld.lld)
  target_link_options(stillpoint_whole INTERFACE -B${llvm_tools} -fuse-ld=lld)
endif()

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(stillpoint ${command_sources})
add_executable(Stillpoint::stillpoint ALIAS stillpoint)
target_link_libraries(stillpoint PRIVATE stillpoint_whole stillpoint_runtime)
target_compile_definitions(stillpoint PRIVATE
  STILLPOINT_CLANG="${llvm_tools}/clang"
  STILLPOINT_HEADERS="lib/stillpoint/include"
  STILLPOINT_RUNTIME="lib/libstillpoint_runtime.a"
  STILLPOINT_AARCH64_RUNTIME="lib/stillpoint/aarch64/libstillpoint_runtime.a"
  STILLPOINT_LINKER_SCRIPT="lib/llvm_stackmaps.ld")
set_target_properties(stillpoint PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
configure_file(${PROJECT_SOURCE_DIR}/include/stillpoint.h
  ${PROJECT_BINARY_DIR}/lib/stillpoint/include/stillpoint.h COPYONLY)
