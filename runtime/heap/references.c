#include "runtime/heap/references.h"

struct sp_encoding sp_encoding;

uintptr_t sp_find_object(uintptr_t address) {
  uintptr_t word = sp_word_of(address), object = 0;
  if (sp_is_young(word))
    object = sp_nursery_object_before(word);
  else if (sp_is_old(word))
    object = sp_old_object_before(word);
  return object && word - object < sp_object_size(object) ? object : 0;
}
