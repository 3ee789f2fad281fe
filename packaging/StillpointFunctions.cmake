# stillpoint_target_sources(TARGET SOURCE... [OPTIONS OPTION...])
#
# Compiles managed sources (.c, .ll or .bc) with `stillpoint compile`, adds the objects to the
# target, and links it with the runtime. C gets the target's include folders and definitions. The
# options come after those for the type of build: -O2, or -g for Debug, or both for RelWithDebInfo.
function(stillpoint_target_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" OPTIONS)
  set(folders $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  set(definitions $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL OBJECT_LIBRARY)
    message(FATAL_ERROR "${target}: CMake leaves objects that it did not compile out of an OBJECT "
      "library; make it STATIC")
  endif()
  set(objects ${CMAKE_CURRENT_BINARY_DIR}/${target}.managed)
  file(MAKE_DIRECTORY ${objects})
  foreach(source IN LISTS given_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME name)
    string(MD5 hash ${source})
    string(SUBSTRING ${hash} 0 8 hash)
    set(object ${objects}/${name}.${hash}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND Stillpoint::stillpoint compile ${source} -o ${object} --depfile=${object}.d
        "$<$<NOT:$<CONFIG:Debug>>:-O2>" "$<$<CONFIG:Debug,RelWithDebInfo>:-g>"
        "$<$<CONFIG:Release,RelWithDebInfo,MinSizeRel>:-DNDEBUG>"
        "$<$<STREQUAL:${type},EXECUTABLE>:--executable>"
        "$<$<BOOL:${folders}>:-I$<JOIN:${folders},;-I>>"
        "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>" ${given_OPTIONS}
      DEPENDS ${source} Stillpoint::stillpoint DEPFILE ${object}.d
      COMMENT "Compiling managed source ${name}" COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${object})
  endforeach()
  # Objects alone do not tell CMake how to link; C++ sources beside them still take precedence.
  set(empty ${objects}/empty.c)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(empty ${objects}/empty.cpp)
  endif()
  file(CONFIGURE OUTPUT ${empty} CONTENT "typedef int nothing;\n")
  target_sources(${target} PRIVATE ${empty})
  # A process has one heap, so a library leaves the runtime to the program that it ends up in.
  if(type STREQUAL EXECUTABLE)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES Stillpoint::runtime)
  else()
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
      "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:Stillpoint::runtime>")
  endif()
endfunction()
