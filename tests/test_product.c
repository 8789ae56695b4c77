/* ol_gemm against the definition, for every path: dot, gemv and gemm, whole and split. */
#include "core/memory.h"
#include "core/threads.h"
#include "kernels/rng.h"
#include "linalg/product.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROOM = 140000, MARGIN = 3 };

/* Small integers, so that both types compute exactly. */
static void fill(ol_rng *rng, int64_t count, double *to) {
  for (int64_t i = 0; i < count; i++)
    to[i] = (double)ol_rng_below(rng, 7) - 3;
}

static void check(ol_dtype dtype, int flags, int64_t m, int64_t n, int64_t k) {
  static double a[ROOM], b[ROOM], c[ROOM], given_a[ROOM], given_b[ROOM], given_c[ROOM], got[ROOM];
  bool flip_a = flags & 1, flip_b = flags & 2, accumulate = flags & 4;
  int64_t lda = (flip_a ? m : k) + MARGIN, ldb = (flip_b ? k : n) + MARGIN, ldc = n + MARGIN;
  int64_t a_count = lda * (flip_a ? k : m), b_count = ldb * (flip_b ? n : k);
  ol_rng rng = ol_rng_seeded((uint64_t)flags);
  ol_error err;
  fill(&rng, a_count, a);
  fill(&rng, b_count, b);
  fill(&rng, m * ldc, c);
  for (int64_t i = 0; i < m * ldc && !accumulate; i++)
    c[i] = i % ldc < n ? NAN : c[i];
  ol_convert(a_count, OL_FLOAT64, a, dtype, given_a, &err);
  ol_convert(b_count, OL_FLOAT64, b, dtype, given_b, &err);
  ol_convert(m * ldc, OL_FLOAT64, c, dtype, given_c, &err);
  ol_gemm(dtype, flip_a, flip_b, m, n, k, given_a, lda, given_b, ldb, accumulate, given_c, ldc);
  ol_convert(m * ldc, dtype, given_c, OL_FLOAT64, got, &err);
  for (int64_t at = 0; at < m * ldc; at++) {
    int64_t i = at / ldc, j = at % ldc;
    double expected = accumulate || j >= n ? c[at] : 0;
    for (int64_t l = 0; l < k && j < n; l++)
      expected += a[flip_a ? l * lda + i : i * lda + l] * b[flip_b ? j * ldb + l : l * ldb + j];
    assert_true(got[at] == expected);
  }
}

static void matches_the_definition(void **state) {
  (void)state;
  static const int64_t sizes[][3] = {
      {0, 3, 2},    {3, 0, 2},    {3, 2, 0},     {1, 1, 0},     {1, 1, 9},     {1, 5, 1},
      {5, 1, 4},    {4, 3, 1},    {333, 1, 301}, {1, 333, 301}, {1, 7, 12000}, {97, 65, 99},
      {65, 97, 99}, {9, 9, 7000}, {8, 64, 3},    {23, 128, 70}, {131, 64, 99}};
  ol_set_threads(3);
  for (int s = 0; s < OL_COUNT(sizes); s++)
    for (int flags = 0; flags < 8; flags++) {
      check(OL_FLOAT64, flags, sizes[s][0], sizes[s][1], sizes[s][2]);
      check(OL_FLOAT32, flags, sizes[s][0], sizes[s][1], sizes[s][2]);
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(matches_the_definition)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
