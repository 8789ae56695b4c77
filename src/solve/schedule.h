/* A step length for each iteration t, from 1. */
#pragma once

#include "core/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  OL_SCHEDULE_CONSTANT,
  OL_SCHEDULE_INVERSE_SQRT,
  OL_SCHEDULE_INVERSE,
  OL_SCHEDULE_COSINE,
  OL_SCHEDULE_STEP,
  OL_SCHEDULE_WARMUP,
  OL_SCHEDULE_FUNCTION
} ol_schedule_form;

typedef struct ol_schedule {
  ol_schedule_form form;
  double c, factor;
  int64_t steps;
  const struct ol_schedule *inner; /* what a warm-up leads into */
  ol_status (*function)(const struct ol_schedule *self, int64_t t, double *lr, ol_error *err);
  double *last_answer; /* of `function`: the iteration, or 0 before any, and its step length */
} ol_schedule;

ol_status ol_schedule_at(const ol_schedule *schedule, int64_t t, double *lr, ol_error *err);
/* Whether asking it runs a `function`. Otherwise it cannot fail. */
bool ol_schedule_calls_back(const ol_schedule *schedule);
