/* For linking objects that have LLVM's version 3 stack maps, with GNU ld: -Wl,-T,llvm_stackmaps.ld
 *
 * Nothing refers to the maps, so --gc-sections would drop them. They hold absolute addresses, so in
 * a PIE they need to be writable while it is loaded; sharing a section with the C library's empty
 * .tm_clone_table makes them so. */
SECTIONS {
  .llvm_stackmaps : { KEEP(*(.llvm_stackmaps)) KEEP(*(.tm_clone_table)) }
} INSERT AFTER .data.rel.ro;
