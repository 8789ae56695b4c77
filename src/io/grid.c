#include "io/grid.h"

#include "io/number.h"

#include <inttypes.h>

ol_status ol_grid_of(const ol_tensor *t, ol_grid *grid, ol_error *err) {
  const ol_shape *shape = ol_tensor_shape(t);
  if (shape->rank > 2)
    return ol_fail(err, OL_INVALID,
                   "this format holds a vector or a matrix, not the shape %s; use .npy",
                   ol_shape_text(shape).text);
  *grid = (ol_grid){t, shape->rank > 0 ? shape->dim[0] : 1, shape->rank > 1 ? shape->dim[1] : 1};
  return OL_OK;
}

void ol_grid_print(FILE *file, const ol_grid *grid, int64_t row, int64_t column, char end) {
  const ol_tensor *t = grid->tensor;
  int64_t index = row * grid->columns + column;
  const int64_t *integers = (const void *)t->storage->buffer->data;
  if (ol_tensor_dtype(t) == OL_INT64)
    fprintf(file, "%" PRId64, integers[ol_window_locate(&t->window, index)]);
  else
    ol_print_real(file, ol_tensor_get(t, index));
  fputc(end, file);
}
