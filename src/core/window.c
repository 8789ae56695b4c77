#include "core/window.h"

#include "core/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

ol_status ol_shape_check(const ol_shape *shape, ol_error *err) {
  double extent = 1;
  bool empty = false;
  for (int d = 0; d < shape->rank; d++) {
    if (shape->dim[d] < 0)
      return ol_fail(err, OL_INVALID, "shape %s has a negative dimension",
                     ol_shape_text(shape).text);
    extent *= (double)ol_max(shape->dim[d], 1);
    empty |= shape->dim[d] == 0;
  }
  if (empty && extent > 0x1p31) /* it takes no memory, but loops over its rows would not end */
    return ol_fail(err, OL_INVALID, "shape %s is empty, but its other lengths are too large",
                   ol_shape_text(shape).text);
  if (extent > 0x1p56)
    return ol_fail(err, OL_NO_MEMORY, "not enough memory: shape %s is too large to allocate",
                   ol_shape_text(shape).text);
  return OL_OK;
}

bool ol_shape_broadcast(const ol_shape *a, const ol_shape *b, ol_shape *out) {
  const ol_shape *shorter = a->rank < b->rank ? a : b;
  ol_shape both = a->rank < b->rank ? *b : *a;
  int64_t *tail = both.dim + both.rank - shorter->rank;
  for (int d = 0; d < shorter->rank; d++) {
    if (tail[d] == 1)
      tail[d] = shorter->dim[d];
    else if (shorter->dim[d] != 1 && shorter->dim[d] != tail[d])
      return false;
  }
  *out = both;
  return true;
}

ol_shape_name ol_shape_text(const ol_shape *shape) {
  ol_shape_name name = {"{"};
  size_t used = 1;
  for (int d = 0; d < shape->rank; d++)
    used += (size_t)snprintf(name.text + used, sizeof name.text - used, "%s%" PRId64, d ? ", " : "",
                             shape->dim[d]);
  name.text[used] = '}';
  return name;
}

ol_window ol_window_dense(const ol_shape *shape, int64_t offset) {
  ol_window window;
  ol_window_set_dense(&window, shape, offset);
  return window;
}

bool ol_window_equal(const ol_window *a, const ol_window *b) {
  if (a->offset != b->offset || !ol_shape_equal(&a->shape, &b->shape))
    return false;
  for (int d = 0; d < a->shape.rank; d++)
    if (a->shape.dim[d] > 1 && a->stride[d] != b->stride[d])
      return false;
  return true;
}

void ol_window_narrow(ol_window *window, int dim, int64_t first, int64_t count) {
  window->shape.dim[dim] = count;
  window->offset = ol_shape_size(&window->shape) ? window->offset + first * window->stride[dim] : 0;
}

void ol_window_select(ol_window *window, int dim, int64_t position) {
  ol_window_narrow(window, dim, position, 1);
  for (int d = dim + 1; d < window->shape.rank; d++) {
    window->shape.dim[d - 1] = window->shape.dim[d];
    window->stride[d - 1] = window->stride[d];
  }
  window->shape.rank--;
}

void ol_window_insert(ol_window *window, int dim) {
  for (int d = window->shape.rank++; d > dim; d--) {
    window->shape.dim[d] = window->shape.dim[d - 1];
    window->stride[d] = window->stride[d - 1];
  }
  window->shape.dim[dim] = 1;
  window->stride[dim] = 0;
}

void ol_window_swap(ol_window *window, int a, int b) {
  int64_t length = window->shape.dim[a], stride = window->stride[a];
  window->shape.dim[a] = window->shape.dim[b];
  window->stride[a] = window->stride[b];
  window->shape.dim[b] = length;
  window->stride[b] = stride;
}

void ol_window_reverse(ol_window *window, int dim) {
  if (ol_shape_size(&window->shape) == 0)
    return;
  window->offset += (window->shape.dim[dim] - 1) * window->stride[dim];
  window->stride[dim] = -window->stride[dim];
}

void ol_window_broadcast(ol_window *window, const ol_shape *shape) {
  while (window->shape.rank < shape->rank)
    ol_window_insert(window, 0);
  for (int d = 0; d < shape->rank; d++)
    if (window->shape.dim[d] != shape->dim[d])
      window->stride[d] = 0;
  window->shape = *shape;
}

void ol_window_simplify(ol_window *window) {
  if (ol_window_is_dense(window)) {
    *window = ol_window_dense(OL_VECTOR_SHAPE(ol_shape_size(&window->shape)), window->offset);
    return;
  }
  int rank = 0;
  for (int d = 0; d < window->shape.rank; d++) {
    int64_t length = window->shape.dim[d], stride = window->stride[d];
    if (length == 1)
      continue;
    if (rank && window->stride[rank - 1] == length * stride)
      length *= window->shape.dim[--rank];
    window->shape.dim[rank] = length;
    window->stride[rank++] = stride;
  }
  window->shape.rank = rank;
}

int64_t ol_window_locate(const ol_window *window, int64_t index) {
  int64_t position = window->offset;
  for (int d = window->shape.rank - 1; d > 0; d--) {
    position += index % window->shape.dim[d] * window->stride[d];
    index /= window->shape.dim[d];
  }
  return window->shape.rank ? position + index * window->stride[0] : position;
}

static inline __attribute__((always_inline)) void repeat(const char *item, int64_t item_size,
                                                         int64_t count, char *to) {
  char block[32];
  int64_t bytes = count * item_size, at = 0;
  for (size_t i = 0; i < sizeof block; i += (size_t)item_size)
    memcpy(block + i, item, (size_t)item_size);
  for (; at + (int64_t)sizeof block <= bytes; at += sizeof block)
    memcpy(to + at, block, sizeof block);
  for (; at < bytes; at += item_size)
    memcpy(to + at, block, (size_t)item_size);
}

/* Inlined with a constant item size and direction, so that each move is one instruction. */
static inline __attribute__((always_inline)) void move(const ol_window *window, int64_t item_size,
                                                       char *base, int64_t first, int64_t count,
                                                       char *run, bool into_window) {
  int last = window->shape.rank - 1;
  int64_t length = window->shape.dim[last], step = window->stride[last] * item_size;
  int64_t rows = last ? window->shape.dim[last - 1] : 1;
  int64_t row_step = last ? window->stride[last - 1] * item_size : 0;
  while (count > 0) {
    int64_t column = first % length, row = first / length % rows;
    int64_t row_start = ol_window_locate(window, first - column) * item_size;
    for (; row < rows && count > 0; row++, row_start += row_step, column = 0) {
      int64_t n = ol_min(length - column, count);
      char *cell = base + row_start + column * step;
      if (step == item_size && n >= 8)
        memcpy(into_window ? cell : run, into_window ? run : cell, (size_t)(n * item_size));
      else if (step == 0 && !into_window)
        repeat(cell, item_size, n, run);
      else
#pragma GCC unroll 4
        for (int64_t i = 0; i < n; i++)
          memcpy(into_window ? cell + i * step : run + i * item_size,
                 into_window ? run + i * item_size : cell + i * step, (size_t)item_size);
      run += n * item_size;
      first += n;
      count -= n;
    }
  }
}

void ol_window_read(const ol_window *window, size_t item_size, const void *base, int64_t first,
                    int64_t count, void *to) {
  if (item_size == 8)
    move(window, 8, (char *)base, first, count, to, false);
  else
    move(window, 4, (char *)base, first, count, to, false);
}

void ol_window_write(const ol_window *window, size_t item_size, void *base, int64_t first,
                     int64_t count, const void *from) {
  if (item_size == 8)
    move(window, 8, base, first, count, (char *)from, true);
  else
    move(window, 4, base, first, count, (char *)from, true);
}
