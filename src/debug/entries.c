#include "src/debug/entries.h"

#include <string.h>

struct entry *new_entry(struct arena *arena, unsigned tag, struct entry *parent) {
  struct entry *entry = NEW(arena, struct entry, 1);
  *entry = (struct entry){.tag = tag, .forms.arena = arena, .values.arena = arena};
  if (parent)
    adopt_entry(parent, entry);
  return entry;
}

void adopt_entry(struct entry *parent, struct entry *child) {
  child->parent = parent;
  *(parent->last_child ? &parent->last_child->next : &parent->first_child) = child;
  parent->last_child = child;
}

void open_attribute(struct entry *entry, unsigned attribute, unsigned form) {
  RESERVE(entry->forms.arena, entry->forms, 8);
  put_uleb(&entry->forms, attribute);
  put_uleb(&entry->forms, form);
}

void put_linked(struct entry *entry, unsigned size, uint32_t type, uint32_t symbol,
                int64_t addend) {
  PUSH(entry->values.arena, entry->links, {NULL, {entry->values.count, type, symbol, addend}});
  put_number(&entry->values, 0, size);
}

void add_text(struct entry *entry, unsigned attribute, const char *text) {
  if (!text)
    return;
  open_attribute(entry, attribute, DW_FORM_string);
  put_bytes(&entry->values, text, strlen(text) + 1);
}

void add_reference(struct entry *entry, unsigned attribute, struct entry *target) {
  if (!target)
    return;
  open_attribute(entry, attribute, DW_FORM_ref4);
  put_linked(entry, 4, R_X86_64_NONE, NONE, 0);
  LAST(entry->links).entry = target;
}

void add_number(struct entry *entry, unsigned attribute, int64_t number) {
  open_attribute(entry, attribute, number < 0 ? DW_FORM_sdata : DW_FORM_udata);
  if (number < 0)
    put_sleb(&entry->values, number);
  else
    put_uleb(&entry->values, (uint64_t)number);
}

void add_section_offset(struct entry *entry, unsigned attribute, struct object *object,
                        uint32_t section) {
  open_attribute(entry, attribute, DW_FORM_sec_offset);
  put_linked(entry, 4, R_X86_64_32, section_symbol(object, section),
             object->sections.at[section].data.count);
}

struct abbreviations {
  struct table by_hash;
  ARRAY(const struct entry *) models;
  struct bytes *out;
};

static bool has_same_form(const struct entry *a, const struct entry *b) {
  return a->tag == b->tag && !a->first_child == !b->first_child &&
         a->forms.count == b->forms.count &&
         (!a->forms.count || !memcmp(a->forms.at, b->forms.at, a->forms.count));
}

static uint64_t abbreviation_of(struct abbreviations *all, const struct entry *entry) {
  uint64_t hash = hash_mix(entry->tag, !entry->first_child);
  EACH (byte, entry->forms)
    hash = hash_mix(hash, *byte);
  uintptr_t *code = table_cell(&all->by_hash, hash | 1);
  if (*code && *code <= all->models.count && has_same_form(all->models.at[*code - 1], entry))
    return *code;
  PUSH(all->by_hash.arena, all->models, entry);
  put_uleb(all->out, *code = all->models.count);
  put_uleb(all->out, entry->tag);
  put_byte(all->out, entry->first_child ? DW_CHILDREN_yes : DW_CHILDREN_no);
  put_bytes(all->out, entry->forms.at, entry->forms.count);
  put_number(all->out, 0, 2);
  return *code;
}

void write_entries(struct object *object, struct entry *root) {
  struct arena *scratch = &object->module->scratch;
  uint32_t forms = add_debug_section(object, ".debug_abbrev"),
           number = add_debug_section(object, ".debug_info");
  struct abbreviations abbreviations = {.by_hash.arena = scratch,
                                        .out = &object->sections.at[forms].data};
  struct section *info = &object->sections.at[number];
  put_number(&info->data, 0, 4);
  put_number(&info->data, DWARF_VERSION, 2);
  put_relocated(object, number, 4, R_X86_64_32, section_symbol(object, forms), 0);
  put_byte(&info->data, ADDRESS_SIZE);
  ARRAY(struct link) references = {0};
  for (struct entry *entry = root; entry;) {
    entry->offset = info->data.count;
    put_uleb(&info->data, abbreviation_of(&abbreviations, entry));
    EACH (link, entry->links) {
      link->relocation.offset += info->data.count;
      if (link->entry)
        PUSH(scratch, references, *link);
      else
        PUSH(info->data.arena, info->relocations, link->relocation);
    }
    put_bytes(&info->data, entry->values.at, entry->values.count);
    struct entry *child = entry->first_child;
    for (; !child && !entry->next && entry->parent; entry = entry->parent)
      put_byte(&info->data, 0);
    entry = child ? child : entry->next;
  }
  EACH (link, references)
    store_number(info->data.at + link->relocation.offset, link->entry->offset, 4);
  store_number(info->data.at, info->data.count - 4, 4);
  put_byte(abbreviations.out, 0);
}
