#include "src/jit/thread_locals.h"

#include "src/jit/region.h"
#include "src/support/arena.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void *library_find_thread_local(const struct thread_index *index) __asm__("__tls_get_addr");

static _Thread_local struct {
  struct copy {
    uint64_t generation;
    char *bytes;
  } *at;
  size_t count;
  unsigned rounds; /* of the thread's destructors */
} copies;

/* Slots are shared by all JITs, as the threads are. */
static struct {
  pthread_mutex_t lock;
  bool *is_taken;
  size_t count;
  uint64_t generations;
  pthread_key_t exit_key;
  bool (*is_attached)(void); /* the runtime's, set with the key */
} slots = {PTHREAD_MUTEX_INITIALIZER};

/* Other destructors may use a thread's copies, and the collector reads them until the thread has
 * detached, so this one goes late. */
static void free_copies(void *marker) {
  if (++copies.rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 || slots.is_attached()) {
    pthread_setspecific(slots.exit_key, marker);
    return;
  }
  while (copies.count)
    free(copies.at[--copies.count].bytes);
  free(copies.at);
  copies.at = NULL;
}

static bool take_slot(struct thread_block *block) {
  if (!slots.generations && pthread_key_create(&slots.exit_key, free_copies))
    return false;
  slots.generations++;
  const bool *vacant = slots.count ? memchr(slots.is_taken, false, slots.count) : NULL;
  block->slot = vacant ? (size_t)(vacant - slots.is_taken) : slots.count;
  if (!vacant) {
    bool *grown = realloc(slots.is_taken, slots.count + 1);
    if (!grown)
      return false;
    slots.is_taken = grown;
    slots.count++;
  }
  slots.is_taken[block->slot] = true;
  block->generation = slots.generations;
  return true;
}

bool thread_block_open(struct thread_block *block, const struct sp_jit_runtime *runtime) {
  pthread_mutex_lock(&slots.lock);
  if (!slots.generations)
    slots.is_attached = runtime->is_attached;
  bool has_slot = take_slot(block);
  pthread_mutex_unlock(&slots.lock);
  return has_slot;
}

void thread_block_close(struct thread_block *block) {
  pthread_mutex_lock(&slots.lock);
  slots.is_taken[block->slot] = false;
  pthread_mutex_unlock(&slots.lock);
}

/* The running code has no way to hear of a failure, here as in the C library. */
static void *must_have(void *memory) {
  if (!memory)
    abort();
  return memory;
}

static __attribute__((noinline)) void make_copy(const struct thread_block *block) {
  if (block->slot >= copies.count) {
    size_t count = 2 * block->slot + 1;
    copies.at = must_have(reallocarray(copies.at, count, sizeof *copies.at));
    memset(copies.at + copies.count, 0, (count - copies.count) * sizeof *copies.at);
    copies.count = count;
    pthread_setspecific(slots.exit_key, &copies);
  }
  free(copies.at[block->slot].bytes);
  char *bytes = must_have(aligned_alloc(block->alignment, align_up(block->size, block->alignment)));
  memcpy(bytes, (const void *)block->image, block->size);
  copies.at[block->slot] = (struct copy){block->generation, bytes};
}

/* No address is as low as the number of a file. */
void *find_thread_local(const struct thread_index *index) {
  if (index->block < PAGE_SIZE)
    return library_find_thread_local(index);
  const struct thread_block *block = (const struct thread_block *)index->block;
  if (block->slot >= copies.count || copies.at[block->slot].generation != block->generation)
    make_copy(block);
  return copies.at[block->slot].bytes + index->offset;
}

static int find_in_file(struct dl_phdr_info *file, size_t size, void *argument) {
  (void)size;
  struct thread_index *index = argument;
  uintptr_t offset = index->offset - (uintptr_t)file->dlpi_tls_data;
  for (unsigned i = 0; i < file->dlpi_phnum && file->dlpi_tls_data; i++)
    if (file->dlpi_phdr[i].p_type == PT_TLS && offset < file->dlpi_phdr[i].p_memsz) {
      *index = (struct thread_index){file->dlpi_tls_modid, offset};
      return true;
    }
  return false;
}

bool index_of_foreign(uintptr_t address, struct thread_index *index) {
  index->offset = address;
  return dl_iterate_phdr(find_in_file, index) && index->block < PAGE_SIZE;
}
