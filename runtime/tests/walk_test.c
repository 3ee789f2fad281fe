/* Walks the frames of frames.S, with a map that is written here. It needs no compiler, so it also
 * covers targets that the native back end lacks. */
#include "abi/stack_map.h"
#include "runtime/tests/unit.h"

#include "runtime/support/public.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#if defined(__x86_64__)
enum { BASE = 3, DERIVED = 12, SAVED = 070, SAVED_DEPTH = 2 };
#else
enum { BASE = 19, DERIVED = 20, SAVED = 02007, SAVED_DEPTH = 1 };
#endif

void managed(uintptr_t reference, size_t depth, void (*innermost)(void), uintptr_t *sum);
extern const char managed_return[], managed_end[];

static size_t bits_written;

static void write_bits(uint64_t value, unsigned count) {
  for (unsigned i = 0; i < count; i++, bits_written++)
    map[bits_written / 8] |= (uint8_t)((value >> i & 1) << bits_written % 8);
}

static void write_number(uint64_t value, unsigned width) {
  do {
    write_bits(value, width);
    value >>= width;
    write_bits(value != 0, 1);
  } while (value);
}

static void write_map(void) {
  const struct sp_fact facts[] = {
      {SP_FACT_FRAME, {sp_place_in_memory(SP_PLACE_STACK, 48)}},
      {SP_FACT_SAVES, {SAVED, SAVED_DEPTH}},
      {SP_FACT_REFERENCE, {sp_place_in_register(BASE)}},
      {SP_FACT_REFERENCE, {sp_place_in_memory(SP_PLACE_STACK, 0)}},
      {SP_FACT_DERIVED, {sp_place_in_register(DERIVED), sp_place_in_register(BASE)}},
  };
  size_t count = sizeof facts / sizeof *facts;
  write_bits((uintptr_t)managed - (uintptr_t)map, 32);
  write_number(MAP_SIZE - 5, SP_WIDTH_SIZE);
  write_number((uintptr_t)managed_end - (uintptr_t)managed, SP_WIDTH_SIZE);
  write_number(count, SP_WIDTH_FIXED_COUNT);
  write_number(0, SP_WIDTH_COUNT);
  write_number(1, SP_WIDTH_COUNT);
  for (const struct sp_fact *fact = facts; fact < facts + count; fact++) {
    write_number(fact->kind, SP_WIDTH_KIND);
    for (unsigned i = 0; i < SP_FACT_OPERANDS && sp_fact_widths[fact->kind][i]; i++)
      write_number(fact->operand[i], sp_fact_widths[fact->kind][i]);
  }
  write_bits(0, 1);
  write_number((uintptr_t)managed_return - (uintptr_t)managed, SP_WIDTH_DISTANCE);
}

/* Returns whether the object moved. */
static bool hold_in_frames(size_t root, size_t depth, void (*innermost)(void)) {
  uintptr_t before = roots[root] = new_object(0, 8, false), sum = 0;
  *(size_t *)before = root + 42;
  managed(before, depth, innermost, &sum);
  assert_int_equal(sum, (depth + 1) * (3 * roots[root] + 1000));
  assert_int_equal(*(size_t *)roots[root], root + 42);
  return roots[root] != before;
}

static void roots_in_every_frame_move(void **state) {
  (void)state;
  assert_true(hold_in_frames(0, 0, sp_collect));
  assert_true(hold_in_frames(0, 10000, sp_collect));
}

static void foreign_callback(void) {
  sp_collect();
  /* The waiting foreign call could reach the global that holds this one. */
  assert_false(hold_in_frames(1, 3, sp_collect));
}

static void registers_beneath_a_foreign_frame_are_pinned(void **state) {
  (void)state;
  uintptr_t object = new_object(0, 8, false), sum = 0;
  *(size_t *)object = 7;
  managed(object, 5, foreign_callback, &sum);
  assert_int_equal(sum, 6 * (3 * object + 1000));
  assert_int_equal(*(size_t *)object, 7);
}

static void allocate_much(void) {
  for (size_t i = 0; i < 1000000; i++)
    new_object(1, 24, false);
}

static void allocation_goes_around_a_pinned_object(void **state) {
  (void)state;
  assert_false(hold_in_frames(0, 2, allocate_much));
  uintptr_t pinned_at = roots[0];
  sp_collect();
  assert_int_not_equal(roots[0], pinned_at);
  assert_int_equal(*(size_t *)roots[0], 42);
}

int main(void) {
  write_map();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(roots_in_every_frame_move),
      cmocka_unit_test(registers_beneath_a_foreign_frame_are_pinned),
      cmocka_unit_test(allocation_goes_around_a_pinned_object),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
