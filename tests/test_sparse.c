/* The threaded sparse products, against the dense matrix. */
#include "core/memory.h"
#include "core/sparse.h"
#include "core/threads.h"
#include "kernels/rng.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROWS = 900, COLUMNS = 170, WIDEST = 5 };

static double dense[ROWS * COLUMNS], x[ROWS * WIDEST], y[ROWS * WIDEST];

/* Small integers, so that every order of summation gives the same sum. */
static double small_integer(ol_rng *rng) { return (double)ol_rng_below(rng, 19) - 9; }

static ol_sparse *uneven_matrix(void) {
  ol_rng rng = ol_rng_seeded(1);
  for (int k = 0; k < ROWS * COLUMNS; k++) {
    int row = k / COLUMNS;
    bool empty_row = row % 7 == 0 || row > ROWS - 5;
    dense[k] = !empty_row && ol_rng_below(&rng, ROWS) > (uint64_t)row ? small_integer(&rng) : 0;
  }
  for (int k = 0; k < ROWS * WIDEST; k++)
    x[k] = small_integer(&rng);
  ol_sparse *a;
  ol_error err;
  assert_int_equal(ol_sparse_from_dense(ROWS, COLUMNS, dense, &a, &err), OL_OK);
  return a;
}

static void check_product(int rows, int inner, int row_step, int inner_step, int width) {
  for (int k = 0; k < rows * width; k++) {
    double sum = 0;
    for (int j = 0; j < inner; j++)
      sum += dense[k / width * row_step + j * inner_step] * x[j * width + k % width];
    assert_true(y[k] == sum);
  }
}

static void products_match_on_any_thread_count(void **state) {
  (void)state;
  ol_sparse *a = uneven_matrix();
  for (int threads = 1; threads <= 3; threads++)
    for (int width = 1; width <= WIDEST; width += 4) {
      ol_set_threads(threads);
      ol_sparse_dot(a, width, x, y);
      check_product(ROWS, COLUMNS, COLUMNS, 1, width);
      ol_sparse_transposed_dot(a, width, x, y);
      check_product(COLUMNS, ROWS, 1, COLUMNS, width);
    }
  ol_sparse_release(a);
  assert_int_equal(ol_memory_in_use(), 0);
}

static void a_repeated_product_keeps_its_room(void **state) {
  (void)state;
  ol_sparse *a = uneven_matrix();
  ol_set_threads(2);
  ol_sparse_transposed_dot(a, WIDEST, x, y);
  const double *scratch = a->scratch;
  size_t in_use = ol_memory_in_use();
  ol_sparse_transposed_dot(a, 1, x, y);
  ol_sparse_transposed_dot(a, WIDEST, x, y);
  assert_non_null(scratch);
  assert_ptr_equal(a->scratch, scratch);
  assert_int_equal(ol_memory_in_use(), in_use);
  ol_sparse_release(a);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(products_match_on_any_thread_count),
      cmocka_unit_test(a_repeated_product_keeps_its_room),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
