/* Reads the memory limit from made-up trees of control groups. */
#include "runtime/heap/container.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

#include <cmocka.h>

static void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  assert_true(file && fputs(text, file) >= 0);
  assert_true(file && fclose(file) == 0);
}

static size_t limit_for(const char *membership) {
  write_file("groups/membership", membership);
  return sp_container_limit("groups/membership", "groups");
}

static void the_least_limit_on_the_path_counts(void **state) {
  (void)state;
  const char *folders[] = {"groups", "groups/a", "groups/a/b", "groups/memory"};
  for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
    mkdir(folders[i], 0777);
  write_file("groups/memory.max", "max\n");
  write_file("groups/a/memory.max", "1000\n");
  write_file("groups/a/b/memory.max", "3000\n");
  write_file("groups/memory/memory.limit_in_bytes", "500\n");
  assert_int_equal(limit_for("0::/a/b\n"), 1000);
  assert_int_equal(limit_for("0::/\n"), SIZE_MAX);
  assert_int_equal(limit_for("5:cpu:/a\n4:memory:/hidden/group\n0::/\n"), 500);
  assert_int_equal(sp_container_limit("groups/none", "groups"), SIZE_MAX);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_limit_on_the_path_counts)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
