/* Makes a test program look like compiled code: it declares a unit with the flags in UNIT_FLAGS,
 * whose global roots are two arrays, and spells out the fast paths of abi/fast_path.h. */
#ifndef SP_RUNTIME_TESTS_UNIT_H
#define SP_RUNTIME_TESTS_UNIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A test that has a managed function writes its map here before it first uses the heap. */
#ifndef MAP_SIZE
#define MAP_SIZE 0
#endif
extern uint8_t map[];

enum { ROOT_COUNT = 64 };
extern uintptr_t roots[ROOT_COUNT];
extern uint32_t compressed_roots[ROOT_COUNT];
extern const uint32_t unit_flags;

/* What a reference adds to its object's address. */
uintptr_t reference_tag(void);

uintptr_t new_object(size_t refs, size_t bytes, bool compressed);
void store_full(uintptr_t *slot, uintptr_t value);
void store_compressed(uint32_t *slot, uint32_t value);
/* Adds an object with this many bytes to the list that the handle, at first null, keeps alive. */
struct sp_handle;
void add_ballast(struct sp_handle **list, size_t bytes);

uint32_t compress(uintptr_t value);
uintptr_t decompress(uint32_t value);

#endif
