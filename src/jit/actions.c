/* Puts the constructors and destructors of all the objects in order. */
#include "src/jit/link.h"

#include <stdlib.h>
#include <string.h>

struct ranked_action {
  action action;
  unsigned long priority;
  uint32_t order;
};
typedef ARRAY(struct ranked_action) ranked_array;

static int compare_actions(const void *left, const void *right) {
  const struct ranked_action *a = left, *b = right;
  if (a->priority != b->priority)
    return a->priority < b->priority ? -1 : 1;
  return a->order < b->order ? -1 : 1;
}

static ranked_array gather(struct link *link, const char *section) {
  ranked_array actions = {0};
  EACH (piece, link->pieces) {
    if (piece->is_duplicate || strncmp(piece->name, section, strlen(section)) != 0)
      continue;
    const char *suffix = strchr(piece->name + 1, '.');
    unsigned long priority = suffix ? strtoul(suffix + 1, NULL, 10) : DEFAULT_PRIORITY;
    const action *list = (const action *)piece->section->sh_addr;
    for (size_t i = 0; i < piece->section->sh_size / sizeof *list; i++)
      PUSH(&link->module->arena, actions, {list[i], priority, actions.count});
  }
  if (actions.count)
    qsort(actions.at, actions.count, sizeof *actions.at, compare_actions);
  return actions;
}

void gather_actions(struct link *link) {
  struct stillpoint_code *code = link->code;
  ranked_array first = gather(link, ".init_array"), last = gather(link, ".fini_array");
  action *next = code->actions = lasting_array(link, first.count + last.count, sizeof(action));
  EACH (ranked, first)
    *next++ = ranked->action;
  EACH (ranked, last)
    *next++ = ranked->action;
  code->constructor_count = first.count;
  code->destructor_count = last.count;
}
