/* Picking by index along the middle dimension of an [outer, length, inner] array, and the
 * transpose of that. The picked rows are a dense [outer, count, inner] array. */
#pragma once

#include "core/tensor.h"

typedef struct {
  ol_dtype dtype;
  void *data;
  ol_lines lines;
  int64_t count;
  const int64_t *indices; /* from 1 */
} ol_indexed;

/* From about here on, a dense copy of a strided array repays its cost in fewer cache misses. */
enum { OL_MANY_INDICES = 1 << 15 };

/* The two below need this to hold. */
bool ol_indices_fit(const ol_indexed *array);

void ol_take_rows(const ol_indexed *from, void *rows);
/* Adds each row at its index. `to` is dense, and of a floating type. */
void ol_put_rows(const ol_indexed *to, const void *rows);
