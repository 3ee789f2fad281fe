# What `cmake --install` and the Debian package hold. The command finds the rest from its own place,
# so the folders below the prefix are fixed, and an installation can be moved.
include(CMakePackageConfigHelpers)
set(made ${PROJECT_BINARY_DIR}/packaging)

install(TARGETS stillpoint stillpoint_compiler stillpoint_compiler_static stillpoint_runtime stillpoint_roots
  EXPORT StillpointTargets RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/stillpoint DESTINATION lib)
install(FILES runtime/llvm_stackmaps.ld DESTINATION lib)
install(DIRECTORY abi DESTINATION include/stillpoint/roots FILES_MATCHING PATTERN *.h)
install(DIRECTORY runtime/roots runtime/support DESTINATION include/stillpoint/roots/runtime
  FILES_MATCHING PATTERN *.h PATTERN *.inc PATTERN public.h EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/stillpoint)
install(FILES LICENSE DESTINATION share/doc/stillpoint RENAME copyright)
install(DIRECTORY docs examples DESTINATION share/doc/stillpoint)

install(EXPORT StillpointTargets NAMESPACE Stillpoint:: DESTINATION lib/cmake/Stillpoint)
write_basic_package_version_file(${made}/StillpointConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES packaging/StillpointConfig.cmake packaging/StillpointFunctions.cmake
  ${made}/StillpointConfigVersion.cmake DESTINATION lib/cmake/Stillpoint)

function(install_pkg_config name description compile_flags link_flags static_flags)
  configure_file(packaging/library.pc.in ${made}/${name}.pc @ONLY)
  install(FILES ${made}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()
install_pkg_config(stillpoint "Stillpoint's compiler and JIT"
  "-isystem ${llvm_headers}" "-lstillpoint ${llvm_shared}" "-ldw -lelf -ljansson -lm -pthread")
install_pkg_config(stillpoint-runtime "Stillpoint's collector"
  "" "-Wl,-u,sp_alloc -lstillpoint_runtime -lm -pthread" "")
install_pkg_config(stillpoint-roots "Stillpoint's stack walker, for a collector of your own"
  "-I\${prefix}/include/stillpoint/roots -D_GNU_SOURCE" "-lstillpoint_roots -pthread" "")

add_custom_command(OUTPUT ${made}/stillpoint.1
  COMMAND stillpoint --manual > ${made}/stillpoint.1 DEPENDS stillpoint)
add_custom_target(stillpoint_manual ALL DEPENDS ${made}/stillpoint.1)
install(FILES ${made}/stillpoint.1 DESTINATION share/man/man1)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME stillpoint)
set(CPACK_PACKAGE_CONTACT "The Stillpoint project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "A compiler, JIT and generational collector for languages that emit LLVM IR.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-${llvm_major}, libllvm${llvm_major}, llvm-${llvm_major}-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, libdw-dev, libjansson-dev")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
include(CPack)
