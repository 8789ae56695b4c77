/* The batches of a method that is written in Lua: rows as an int64 tensor, or a stream's draws. */
#include "bind/solve/user_method.h"
#include "bind/sums/stream.h"

#include <inttypes.h>

void olb_push_sample(lua_State *L, olb_user_run *user, int64_t size) {
  ol_sampler *sampler = &user->sampler;
  ol_problem *problem = sampler->run->problem;
  ol_batch batch = ol_sampler_next(sampler, size ? size : sampler->batch);
  if (ol_is_stream(problem)) {
    olb_push_draws(L, problem, &batch);
    return;
  }
  int64_t count = size ? size : batch.rows.count;
  int64_t *rows = ol_tensor_data(olb_new_tensor(L, OL_INT64, OL_VECTOR_SHAPE(count)));
  for (;; batch = ol_sampler_next(sampler, count)) {
    for (int64_t k = 0; k < batch.rows.count; k++)
      *rows++ = ol_row_at(&batch.rows, k) + 1;
    if ((count -= batch.rows.count) == 0)
      return;
  }
}

/* Pushes the memory of the list. */
static ol_rows read_rows(lua_State *L, int index, int64_t n) {
  const ol_tensor *given = olb_check_tensor(L, index);
  int64_t count = ol_tensor_size(given);
  if (count == 0 || ol_tensor_shape(given)->rank > 1)
    olb_error(L, "the rows must be a list of at least one row number, got the shape %s",
              ol_shape_text(ol_tensor_shape(given)).text);
  int64_t *list = lua_newuserdatauv(L, (size_t)count * sizeof *list, 0);
  for (int64_t k = 0; k < count; k++) {
    double row = ol_tensor_get(given, k);
    if (!(row >= 1 && row <= (double)n) || row != floor(row))
      olb_error(L, "row %.14g is not one of the rows 1 to %" PRId64, row, n);
    list[k] = (int64_t)row - 1;
  }
  return (ol_rows){.count = count, .list = list};
}

ol_problem *olb_select_sample(lua_State *L, ol_problem *problem, int index, int64_t *count) {
  if (!ol_has_batches(problem))
    olb_error(L, "this problem has no rows to choose from");
  if (ol_is_stream(problem))
    return olb_select_draws(L, problem, index, count);
  ol_batch batch = {read_rows(L, index, problem->rows)};
  ol_problem *loss;
  ol_error err;
  olb_check(L, ol_select_batch(problem, &batch, &loss, &err), &err);
  *count = batch.rows.count;
  return loss;
}
