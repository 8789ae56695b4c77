/* A tensor as the rows and columns that text formats hold. A vector is one column. */
#pragma once

#include "core/tensor.h"

#include <stdio.h>

typedef struct {
  const ol_tensor *tensor;
  int64_t rows, columns;
} ol_grid;

/* Fails on more than two dimensions. */
ol_status ol_grid_of(const ol_tensor *t, ol_grid *grid, ol_error *err);
/* Prints one element exactly, and then `end`. */
void ol_grid_print(FILE *file, const ol_grid *grid, int64_t row, int64_t column, char end);
