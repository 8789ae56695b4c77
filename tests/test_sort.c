/* The division at the middle of the keys' bounds, which no ordinary input reaches. */
#include "kernels/rng.h"
#include "kernels/sort_kernels.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

static int compare(const void *a, const void *b) {
  int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

static void sorts_without_samples(void **state) {
  (void)state;
  enum { COUNT = 5000 };
  static int64_t keys[COUNT], sorted[COUNT], expected[COUNT];
  ol_rng rng = ol_rng_seeded(1);
  const int64_t ranges[][2] = {
      {INT64_MIN, INT64_MAX}, {-2, 2}, {INT64_MIN, INT64_MIN + 1}, {INT64_MAX - 1, INT64_MAX}};
  for (int i = 0; i < 4; i++) {
    ol_rng_fill_integers(&rng, ranges[i][0], ranges[i][1], COUNT, keys);
    for (int k = 0; k < COUNT; k++)
      expected[k] = keys[k];
    qsort(expected, COUNT, sizeof *expected, compare);
    ol_unsorted all = ol_all_unsorted(COUNT, keys, sorted, sizeof *keys);
    all.depth = 1000;
    ol_sort_kernels(OL_INT64)->finish(all);
    assert_memory_equal(expected, sorted, sizeof sorted);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(sorts_without_samples)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
