/* The sum of a few short arrays, each at its offset among zeros: the gradient of shifted slices. */
#pragma once

#include "kernels/dispatch.h"
#include "kernels/place.h"

enum { OL_MOST_SHIFTED = 6 };

typedef struct {
  ol_place from;
  int32_t offset, size;
} ol_shifted_run;

typedef struct {
  ol_place out;
  ol_shifted_run runs[OL_MOST_SHIFTED];
} ol_shifted_runs;

typedef struct {
  /* By the number of runs, from 1. The code is ol_shifted_runs. */
  ol_routine *add[OL_MOST_SHIFTED + 1];
  /* Adds a dense array to every so many elements of another, as for the gradient of a column. */
  void (*add_strided)(int64_t count, const void *from, void *to, int64_t step);
} ol_shifted_sum_table;

OL_ANY_KERNELS(ol_shifted_sum_table, ol_shifted_sum_kernels)
