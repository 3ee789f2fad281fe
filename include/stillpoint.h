/* The interface of Stillpoint's built-in collector, for C that `stillpoint` compiles. A program
 * needs no set-up call. docs/runtime.md is the reference. */
#ifndef STILLPOINT_H
#define STILLPOINT_H

#include <stddef.h>

/* Qualifies what a reference points to, as in `struct Node SP_GC *next`. */
#ifndef SP_GC
#define SP_GC __attribute__((address_space(1)))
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

#ifdef __cplusplus
}
#endif

#endif
