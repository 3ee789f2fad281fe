/* How a runtime finds the managed code in a process. Every object file with managed code is a
 * *unit* and carries one ELF note, which a runtime reaches through the PT_NOTE headers of each
 * loaded program or library. Nothing registers itself at start-up. */
#ifndef SP_ABI_UNIT_H
#define SP_ABI_UNIT_H

#include <stdint.h>

#define SP_NOTE_SECTION ".note.stillpoint"
#define SP_NOTE_NAME "Stillpoint"
#define SP_MAP_SECTION "stillpoint_maps_v1"
#define SP_GLOBALS_SECTION "stillpoint_globals_v1"

/* The note's type. A runtime refuses a version that it does not know. */
enum { SP_FORMAT_VERSION = 1 };

enum sp_unit_flag {
  SP_UNIT_BARRIERS = 1 << 0, /* every store of a reference has the built-in collector's barrier */
  SP_UNIT_POLLS = 1 << 1,    /* loops poll `sp_mutator` */
  SP_UNIT_INTERIOR = 1 << 2, /* passes, returns or stores a pointer into the middle of an object */
  SP_UNIT_COMPRESSED = 1 << 3, /* uses compressed references */
  SP_UNIT_EVEN_INTS = 1 << 4,  /* the two tagging schemes; neither means no tags */
  SP_UNIT_ODD_INTS = 1 << 5,
};

/* The note's descriptor. Each bound is relative to the address of its own field, and delimits a
 * section of the whole linked file, so all the notes of one file give the same bounds. */
struct sp_unit {
  uint32_t flags;
  int32_t maps_start, maps_stop;       /* SP_MAP_SECTION: entries as in stack_map.h */
  int32_t globals_start, globals_stop; /* SP_GLOBALS_SECTION: an array of struct sp_root_run */
};

enum sp_run_flag {
  SP_RUN_COMPRESSED = 1 << 0,
  SP_RUN_THREAD_LOCAL = 1 << 1, /* `start` is a function that returns the calling thread's copy */
};

/* References at start + offset + i * stride, for each i below count. A linker may keep two runs
 * for one weak variable, so a slot can be listed twice. */
struct sp_root_run {
  void *start;
  uint64_t offset;
  uint64_t count;
  uint32_t stride;
  uint32_t flags;
};

/* Describes references in stack memory whose place or size is known only at run time. */
struct sp_run_list {
  struct sp_run_list *next;
  struct sp_root_run run;
};

#endif
