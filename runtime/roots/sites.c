#include "runtime/roots/sites.h"

#include "runtime/roots/compact_source.h"
#include "runtime/roots/llvm_source.h"
#include "runtime/support/fatal.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 };

struct sp_site_cache sp_site_cache;
static sp_facts state; /* of the site being made */

static void resize_cache(size_t capacity) {
  struct sp_site_cache old = sp_site_cache;
  sp_site_cache.entries = sp_zeroed(capacity, sizeof *old.entries);
  sp_site_cache.mask = capacity - 1;
  for (size_t i = 0; old.entries && i <= old.mask; i++)
    if (old.entries[i].pc)
      *sp_site_entry(old.entries[i].pc) = old.entries[i];
  free(old.entries);
}

static void empty_cache(void) {
  for (size_t i = 0; sp_site_cache.entries && i <= sp_site_cache.mask; i++) {
    struct sp_site *site = sp_site_cache.entries[i].site;
    if (site)
      free(site->rare);
    free(site);
  }
  free(sp_site_cache.entries);
  sp_site_cache = (struct sp_site_cache){0};
  resize_cache(FIRST_CAPACITY);
}

void sp_sites_prepare(const struct sp_units *units) {
  static unsigned long long changes_seen;
  if (sp_site_cache.entries && changes_seen == units->changes)
    return;
  changes_seen = units->changes;
  empty_cache();
  sp_compact_index(units);
  sp_llvm_index(units);
}

static void add_saves(struct sp_site *site, const struct sp_fact *fact) {
  static const uint8_t numbers[] = SP_SAVED_REGISTERS;
  int32_t offset = -8 * (int32_t)fact->operand[1];
  for (unsigned i = 0; i < SP_MOST_SAVES; i++) {
    if (!(fact->operand[0] >> i & 1))
      continue;
    if (!(site->saved_registers >> numbers[i] & 1)) {
      site->saved_registers |= 1U << numbers[i];
      site->saves[site->save_count].number = numbers[i];
      site->saves[site->save_count++].offset = offset;
    }
    offset -= 8;
  }
}

static void check_place(uintptr_t pc, uint64_t place) {
  if (sp_place_kind(place) == SP_PLACE_REGISTER && sp_place_register(place) >= SP_REGISTER_COUNT)
    sp_fatal("the stack map for %s has a root in DWARF register %u, which the runtime cannot reach",
             sp_describe_code(pc), sp_place_register(place));
}

static bool is_among(const sp_words *places, uint64_t place) {
  for (size_t i = 0; i < places->count; i++)
    if (places->items[i] == place)
      return true;
  return false;
}

static bool add_plain_reference(struct sp_site *site, uint64_t place) {
  if (sp_place_kind(place) == SP_PLACE_REGISTER)
    site->register_roots |= 1U << sp_place_register(place);
  else if (sp_place_kind(place) == SP_PLACE_STACK && sp_place_offset(place) <= UINT32_MAX)
    site->slots[site->slot_count++] = (uint32_t)sp_place_offset(place);
  else
    return false;
  return true;
}

/* Returns whether the fact has to be kept as it is. A pinned place may hold an interior pointer in
 * any program, so it must not be yielded as a plain reference as well. */
static bool add_fact(struct sp_site *site, uintptr_t pc, const struct sp_fact *fact,
                     const sp_words *pinned) {
  uint64_t place = fact->operand[0];
  switch (fact->kind) {
  case SP_FACT_ID:
  case SP_FACT_DEOPT:
    SP_PUSH(state, *fact);
    return false;
  case SP_FACT_SAVES:
    add_saves(site, fact);
    return false;
  case SP_FACT_FRAME:
    site->frame_base = (uint8_t)sp_place_kind(place);
    site->frame_offset = sp_place_offset(place);
    return false;
  case SP_FACT_REFERENCE:
    check_place(pc, place);
    return !is_among(pinned, place) && !add_plain_reference(site, place);
  default:
    check_place(pc, place);
    if (fact->kind == SP_FACT_DERIVED)
      check_place(pc, fact->operand[1]);
    return true;
  }
}

static struct sp_site *make_site(uintptr_t pc, uintptr_t function, sp_facts *facts) {
  static sp_words pinned;
  pinned.count = state.count = 0;
  for (size_t i = 0; i < facts->count; i++)
    if (facts->items[i].kind == SP_FACT_PINNED)
      SP_PUSH(pinned, facts->items[i].operand[0]);

  struct sp_site *site = sp_zeroed(1, sizeof *site + facts->count * sizeof *site->slots);
  site->function = function;
  for (size_t i = 0; i < facts->count; i++)
    if (add_fact(site, pc, &facts->items[i], &pinned))
      facts->items[site->rare_count++] = facts->items[i];
  for (; site->state_count < state.count; site->state_count++)
    facts->items[site->rare_count + site->state_count] = state.items[site->state_count];
  size_t kept = site->rare_count + site->state_count;
  if (kept)
    site->rare =
        memcpy(sp_zeroed(kept, sizeof *site->rare), facts->items, kept * sizeof *site->rare);
  return site;
}

struct sp_site *sp_site_decode(uintptr_t pc) {
  static sp_facts facts;
  uintptr_t function = sp_compact_find(pc, &facts);
  if (!function)
    function = sp_llvm_find(pc, &facts);
  struct sp_site *site = function ? make_site(pc, function, &facts) : NULL;
  if (++sp_site_cache.count > sp_site_cache.mask / 4)
    resize_cache(2 * (sp_site_cache.mask + 1));
  *sp_site_entry(pc) = (struct sp_cached_site){pc, site};
  return site;
}
