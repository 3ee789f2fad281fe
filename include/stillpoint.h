/* The interface of Stillpoint's built-in collector, for C that `stillpoint` compiles. A program
 * needs no set-up call. docs/runtime.md is the reference. */
#ifndef STILLPOINT_H
#define STILLPOINT_H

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

/* The casts for tagged values. The bits of a reference are good until the next safepoint. */
intptr_t sp_to_bits(const void SP_GC *value) __asm__("llvm.experimental.gc.ptrtoint");
void SP_GC *sp_from_bits(intptr_t bits) __asm__("llvm.experimental.gc.inttoptr");

/* Calls `function`, which may block and must not touch references. */
void *sp_blocking(void *(*function)(void *), void *argument);

#ifdef __cplusplus
}
#endif

#endif
