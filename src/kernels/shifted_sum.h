/* The sum of a few short arrays, each at its offset among zeros: the gradient of shifted slices. */
#pragma once

#include "kernels/dispatch.h"
#include "kernels/place.h"

enum { OL_MOST_SHIFTED = 4 };

typedef struct {
  ol_place from;
  int32_t offset, size;
} ol_shifted_run;

typedef struct {
  ol_place out;
  ol_shifted_run runs[OL_MOST_SHIFTED];
} ol_shifted_runs;

/* By the number of runs, from 1. The code is ol_shifted_runs. */
typedef struct {
  ol_routine *add[OL_MOST_SHIFTED + 1];
} ol_shifted_sum_table;

OL_ANY_KERNELS(ol_shifted_sum_table, ol_shifted_sum_kernels)
