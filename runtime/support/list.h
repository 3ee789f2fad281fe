/* Doubly linked lists whose links are the first member of each item. Null is an empty list. */
#ifndef SP_RUNTIME_SUPPORT_LIST_H
#define SP_RUNTIME_SUPPORT_LIST_H

struct sp_link {
  struct sp_link *next, **before;
};

static inline void sp_link(struct sp_link **list, struct sp_link *item) {
  *item = (struct sp_link){*list, list};
  if (*list)
    (*list)->before = &item->next;
  *list = item;
}

static inline void sp_unlink(struct sp_link *item) {
  *item->before = item->next;
  if (item->next)
    item->next->before = item->before;
}

/* The body may unlink the current item. */
#define SP_EACH(tag, item, list)                                                                   \
  for (struct tag * (item) = (void *)(list), *item##_next;                                         \
       (item) && (item##_next = (void *)(item)->link.next, 1); (item) = item##_next)

#endif
