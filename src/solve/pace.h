/* The step length of a variance-reduced method that was given none. It is a fraction of 1 / L for
 * the smoothness L that the latest round met. A round that ends higher than it began is undone,
 * and the fraction shrinks. */
#pragma once

#include "solve/smoothness.h"

typedef struct {
  ol_smoothness smoothness;
  double *best; /* the point that the latest round began at */
  struct {
    double lr; /* 0 before the first round */
    double trust, setback;
    double value, grad_norm; /* at `best` */
  } at;
} ol_pace;

/* In a method's `start`; the caller checks the pool. */
void ol_pace_start(ol_pace *pace, ol_run *run, int64_t batch);

/* Whether the round that ends at `here`, which is evaluated, must be undone. */
ol_status ol_pace_judge(ol_pace *pace, ol_run *run, bool *failed, ol_error *err);
/* After a round that failed. The caller goes back to `best`. */
void ol_pace_back_off(ol_pace *pace);
/* After any other, and at the start. */
ol_status ol_pace_go_on(ol_pace *pace, ol_run *run, ol_error *err);
