/* The blocks that the core keeps for reuse. */
#include "core/memory.h"

#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { BURST = 16 << 20 };

static size_t taken_from_malloc(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

/* Takes about BURST bytes in blocks of one size, checks that they are zero, and frees them. */
static void burst(int64_t bytes) {
  ol_pool pool = {0};
  for (int64_t taken = 0; taken < BURST; taken += bytes) {
    char *block = ol_pool_take(&pool, bytes, 1);
    assert_true(block && block[0] == 0 && block[bytes - 1] == 0);
    block[0] = block[bytes - 1] = 1;
  }
  ol_pool_free(&pool);
}

static void spares_of_other_sizes_make_way(void **state) {
  (void)state;
  ol_keep_spares();
  size_t before = taken_from_malloc();
  for (int round = 0; round < 2; round++)
    for (int64_t bytes = 4 << 10; bytes <= BURST; bytes *= 2) {
      burst(bytes);
      burst(bytes - 1);
      assert_true(taken_from_malloc() <= before + (size_t)BURST * 5 / 2);
      assert_int_equal(ol_memory_in_use(), 0);
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(spares_of_other_sizes_make_way)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
