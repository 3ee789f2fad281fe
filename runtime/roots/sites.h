/* A cache from return addresses to safepoint records, in the form that is quickest to walk. Each
 * record is decoded the first time that a walk meets it. */
#ifndef SP_RUNTIME_ROOTS_SITES_H
#define SP_RUNTIME_ROOTS_SITES_H

#include "abi/stack_map.h"
#include "runtime/roots/target.h"
#include "runtime/roots/units.h"

enum { SP_MOST_SAVES = sizeof((uint8_t[])SP_SAVED_REGISTERS) };

typedef SP_VECTOR(struct sp_fact) sp_facts;

struct sp_site {
  int64_t frame_offset; /* the frame address is this far from the register of `frame_base` */
  uint8_t frame_base;   /* an sp_place_kind; 0 until the unwind table has given it */
  uint8_t save_count;
  uint32_t saved_registers; /* a bit for each register in `saves` */
  uint32_t register_roots;  /* a bit for each register that holds a plain reference */
  uint32_t slot_count, rare_count;
  uint32_t state_count; /* the ID and the deopt values, which follow the roots in `rare` */
  struct {
    uint32_t number;
    int32_t offset; /* from the frame address */
  } saves[SP_MOST_SAVES];
  uintptr_t function;
  struct sp_fact *rare; /* the roots that are in neither `register_roots` nor `slots` */
  uint32_t slots[];     /* plain references, by offset from the stack pointer */
};

struct sp_site_cache {
  struct sp_cached_site {
    uintptr_t pc;         /* 0 in an empty entry */
    struct sp_site *site; /* null for foreign code */
  } *entries;
  size_t mask, count;
};
extern struct sp_site_cache sp_site_cache __attribute__((visibility("hidden")));

/* Call this before each walk. It empties the cache if the loaded code has changed. */
void sp_sites_prepare(const struct sp_units *units);

struct sp_site *sp_site_decode(uintptr_t pc);

static inline struct sp_cached_site *sp_site_entry(uintptr_t pc) {
  size_t index = (pc * UINT64_C(0x9E3779B97F4A7C15)) >> 32;
  for (;; index++) {
    struct sp_cached_site *entry = &sp_site_cache.entries[index & sp_site_cache.mask];
    if (entry->pc == pc || !entry->pc)
      return entry;
  }
}

/* Null if `pc` returns into foreign code. */
static inline struct sp_site *sp_site_at(uintptr_t pc) {
  const struct sp_cached_site *entry = sp_site_entry(pc);
  return entry->pc == pc ? entry->site : sp_site_decode(pc);
}

#endif
