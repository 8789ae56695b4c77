/* How a method with a model of the objective judges its steps, down to the rounding level.
 *
 * Values stop resolving progress at half the digits of x, or sooner under an offset. From there the
 * gradients at both ends of a step measure its decrease, until they too are only noise. */
#pragma once

#include "solve/method.h"

typedef struct {
  /* The size of each unknown: |x|, but no less than the largest that it has been, up to 1. */
  double *typical;
  double *reach;
  /* The sums of |H_ii| x_i^2 and of |H_ii| typical_i^2: the least and the most that the terms which
   * make up f are likely to amount to. The method sets them, with ol_progress_weigh if it can. */
  double terms, magnitude;
  struct {
    double lowest, least_predicted, last_predicted;
    double idleness, vanished;
    double greatest_gain; /* of any step of the run */
    double noise;         /* in the values, where it has been measured; otherwise 0 */
  } seen;
} ol_progress;

typedef struct {
  double *step;     /* becomes the step that rounding lets x take */
  double predicted; /* the decrease that the model promises */
  double penalty;   /* how much the step adds to the value of `prox` */
  double ratio;     /* out: actual over predicted decrease; -infinity if `trial` is not finite */
  bool lost;        /* out: a shorter step could tell nothing more */
} ol_attempt;

/* In `start`. `names` are two string constants, under which checkpoints hold the state. */
void ol_progress_start(ol_run *run, ol_progress *progress, const char *const names[2]);
void ol_progress_forget(ol_progress *progress);
/* Brings `typical` up to date with `here`. */
void ol_progress_measure(const ol_run *run, ol_progress *progress);
/* Adds unknown i, whose |H_ii| is root^2, to those sums. ol_progress_measure clears them. */
void ol_progress_weigh(const ol_run *run, ol_progress *progress, int64_t i, double root);
/* The largest ratio of an entry of `step` to its unknown's typical size. */
double ol_progress_relative(const ol_run *run, const ol_progress *progress, const double *step);

/* How far rounding may have moved the value at `here`. */
double ol_progress_value_noise(const ol_run *run, const ol_progress *progress);
/* Sets `seen.noise` from the scatter of a few values around `here`. It overwrites `trial`. */
ol_status ol_progress_measure_noise(ol_run *run, ol_progress *progress, ol_error *err);

/* Evaluates `trial` at here + step. */
ol_status ol_progress_try(ol_run *run, const ol_progress *progress, ol_attempt *attempt,
                          ol_error *err);
/* The same where the caller has put that point in `trial`. */
ol_status ol_progress_judge(ol_run *run, const ol_progress *progress, ol_attempt *attempt,
                            ol_error *err);
/* Moves to `trial`. */
void ol_progress_accept(ol_run *run, ol_progress *progress, const ol_attempt *attempt);
/* Whether the last few steps gained nothing that the arithmetic can tell. */
bool ol_progress_exhausted(const ol_progress *progress);

/* The ratio from which a step is taken. */
#define OL_ACCEPTABLE 0.1

/* The trust radius after a step of this length. */
double ol_next_radius(double radius, double length, double ratio);
