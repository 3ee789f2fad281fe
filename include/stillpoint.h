/* The interface of Stillpoint's built-in collector, for C that `stillpoint` compiles. A program
 * needs no set-up call. docs/runtime.md is the reference. */
#ifndef STILLPOINT_H
#define STILLPOINT_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Qualifies what a reference points to, as in `struct Node SP_GC *next`. */
#ifndef SP_GC
#define SP_GC __attribute__((address_space(1)))
#endif

/* Makes a reference 4 bytes wide, as in `struct Node *SP_COMPRESSED next`. A cast to or from an
 * SP_GC pointer converts. */
#ifndef SP_COMPRESSED
#define SP_COMPRESSED __ptr32 __uptr
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A zeroed, 8-aligned object: `refs` references, then `bytes` of plain data. */
void SP_GC *sp_alloc(size_t refs, size_t bytes);

/* The same with 4-byte compressed references, padded to 8 bytes. Returns a full reference. */
void SP_GC *sp_alloc_compressed(size_t refs, size_t bytes);

/* Collects the whole heap. */
void sp_collect(void);

/* Called when `needed` more bytes do not fit the heap. It returns true to try again. */
void sp_on_out_of_memory(bool (*hook)(size_t needed));

/* The casts for tagged values. The bits of a reference are good until the next safepoint. */
intptr_t sp_to_bits(const void SP_GC *value) __asm__("llvm.experimental.gc.ptrtoint")
    __attribute__((nothrow));
void SP_GC *sp_from_bits(intptr_t bits) __asm__("llvm.experimental.gc.inttoptr")
    __attribute__((nothrow));

/* Layouts. An object is a fixed part and then any number of elements. Each part has a bitmap, or
 * null: bit i % 64 of word i / 64 is set if the part's i-th slot is a reference. */
struct sp_layout {
  uintptr_t type; /* the language's own; the collector only hands it back */
  size_t size;
  const uint64_t *references;
  size_t element_size;
  const uint64_t *element_references;
  bool compressed; /* slots are 4 bytes, not 8 */
};
typedef uint32_t sp_layout_id;

sp_layout_id sp_define_layout(const struct sp_layout *layout);
void SP_GC *sp_alloc_layout(sp_layout_id layout, size_t elements);
uintptr_t sp_type_of(const void SP_GC *object); /* 0 for an object without a layout */

/* 28 bits that stay the same when the object moves. */
uint32_t sp_identity_hash(const void SP_GC *object);

/* An ephemeron is an object that keeps `value` alive for as long as something else keeps `key`.
 * After that, both read as null. A weak reference is one without a value. */
void SP_GC *sp_ephemeron_new(const void SP_GC *key, const void SP_GC *value);
void SP_GC *sp_ephemeron_key(const void SP_GC *ephemeron);
void SP_GC *sp_ephemeron_value(const void SP_GC *ephemeron);
void SP_GC *sp_weak_new(const void SP_GC *object);
void SP_GC *sp_weak_get(const void SP_GC *weak);

/* Handles are roots that foreign code can keep. Each lasts until sp_handle_free. */
struct sp_handle;
struct sp_handle *sp_handle_new(const void SP_GC *object);
struct sp_handle *sp_pin(const void SP_GC *object);        /* which also stays where it is */
struct sp_handle *sp_add_roots(void *slots, size_t count); /* full references, outside the heap */
void SP_GC *sp_handle_get(const struct sp_handle *handle);
void sp_handle_free(struct sp_handle *handle);

/* Once the object is unreachable, its finalizer is due. sp_run_finalizers calls those that are, and
 * returns how many; sp_await_finalizers blocks until there is one. */
void sp_finalize(const void SP_GC *object, void (*finalizer)(void SP_GC *object, void *data),
                 void *data);
size_t sp_run_finalizers(void);
void sp_await_finalizers(void);
void sp_keep_alive(const void SP_GC *object);

/* What managed code's calls of pthread_create become. */
int sp_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                      void *argument);

/* Any other thread runs managed code only between these two, which nest. */
void sp_attach(void);
void sp_detach(void);

/* Calls `function`, which may block, and lets other threads collect meanwhile. */
void *sp_blocking(void *(*function)(void *), void *argument);

/* Stops here if another thread is waiting to collect. */
void sp_safepoint(void);

/* Coroutines. sp_suspend calls `function`, which switches to another stack and returns when this
 * one is resumed; meanwhile `stack` keeps its roots. A new stack starts with sp_stack_base, which
 * calls `function` and ends the search for roots. */
struct sp_stack;
struct sp_stack *sp_stack_new(void);
void sp_stack_free(struct sp_stack *stack);
void *sp_suspend(struct sp_stack *stack, void *(*function)(void *), void *argument);
void *sp_stack_base(void *(*function)(void *), void *argument);

#ifdef __cplusplus
}
#endif

#endif
