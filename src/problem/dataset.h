/* The data of a finite sum: tensors and sparse matrices with one number of rows. It follows later
 * writes to the user's tensors, and copies nothing that is dense already. */
#pragma once

#include "core/memory.h"
#include "core/sparse.h"
#include "core/tensor.h"

enum { OL_MAX_FIELDS = 16 };

typedef struct {
  char name[16];     /* as errors call it */
  ol_sparse *sparse; /* NULL for a tensor */
  bool finite;       /* it may not hold infinity */
  ol_tensor source, held;
  uint64_t version; /* of the source, when it was taken */
  const char *data; /* of `held`, which is dense */
  ol_dtype dtype;
  ol_shape shape;
  int64_t row_size; /* in elements; the mean for a sparse matrix */
  size_t row_bytes;
} ol_field;

/* Of a field that is dense. */
static inline const void *ol_field_row(const ol_field *field, int64_t row) {
  return field->data + (size_t)row * field->row_bytes;
}

/* Whether its tensor has been written to since it was taken. */
static inline bool ol_field_is_stale(const ol_field *field) {
  return !field->sparse && field->version != field->source.storage->version;
}

/* It starts as {0}. */
typedef struct ol_dataset {
  int64_t rows;
  int count;
  ol_field fields[OL_MAX_FIELDS];
  uint64_t version;    /* grows whenever a field's values change */
  uint64_t selections; /* numbers the choices of rows that were made from it */
} ol_dataset;

/* Rows first .. first + count - 1, or those in `list`. They count from 0. */
typedef struct {
  int64_t first, count;
  const int64_t *list;
} ol_rows;

static inline int64_t ol_row_at(const ol_rows *rows, int64_t k) {
  return rows->list ? rows->list[k] : rows->first + k;
}

/* `count` of the rows, from the one at position `start`. */
static inline ol_rows ol_rows_part(const ol_rows *rows, int64_t start, int64_t count) {
  return (ol_rows){rows->first + start, count, rows->list ? rows->list + start : NULL};
}

/* Adds `tensor` or `sparse`. Fails on another number of rows, and, naming the place, on NaN, and on
 * infinity if it is to be `finite`. */
ol_status ol_dataset_add(ol_dataset *set, const char *name, const ol_tensor *tensor,
                         ol_sparse *sparse, bool finite, ol_error *err);
/* Takes in what has been written to the tensors since. */
ol_status ol_dataset_refresh(ol_dataset *set, ol_error *err);
void ol_dataset_release(ol_dataset *set);

/* The length of the blocks in which `count` rows are best taken: even, and small enough that what
 * is computed from one stays in the cache and takes little memory. */
int64_t ol_dataset_block(const ol_dataset *set, int64_t count);

/* Of a long row only the start: the processor follows on by itself. GCC drops a call to a function
 * that only prefetches, unless it must inline it. */
static inline __attribute__((always_inline)) void ol_prefetch_row(const void *start, size_t bytes) {
  enum { CACHE_LINE = 64, MOST_BYTES = 1024 };
  const char *end = (const char *)start + (bytes < MOST_BYTES ? bytes : MOST_BYTES);
  for (const char *line = start; line < end; line += CACHE_LINE)
    __builtin_prefetch(line);
  __builtin_prefetch(end);
}

/* Starts to load a row that is needed soon, and where to find one that is needed later. */
static inline __attribute__((always_inline)) void ol_dataset_prefetch(const ol_dataset *set,
                                                                      int64_t soon, int64_t later) {
  for (const ol_field *field = set->fields, *end = field + set->count; field < end; field++) {
    const ol_sparse *a = field->sparse;
    if (!a) {
      ol_prefetch_row(ol_field_row(field, soon), field->row_bytes);
      continue;
    }
    size_t entries = (size_t)(a->start[soon + 1] - a->start[soon]);
    __builtin_prefetch(a->start + later);
    ol_prefetch_row(a->column + a->start[soon], entries * sizeof *a->column);
    ol_prefetch_row(a->value + a->start[soon], entries * sizeof *a->value);
  }
}
