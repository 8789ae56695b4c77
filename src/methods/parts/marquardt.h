/* Levenberg-Marquardt steps on a dense Jacobian: (J'J + damping D^2) v = -J'r, where D holds the
 * largest norms that the columns have had lately (More, 1978), solved by the SVD of J / D so that
 * the condition number is not squared. Geodesic acceleration (Transtrum and Sethna, 2012) bends
 * each step along a curved valley, and refuses one that would fling a parameter onto a plateau. */
#pragma once

#include "linalg/dense.h"
#include "methods/parts/progress.h"

typedef struct {
  double damping; /* the first one, then the current one; NAN for the default */
  bool geodesic;
  int64_t m, rank; /* residuals, and min(m, n) */
  double *scale;   /* D */
  double *r, *jacobian;
  double *left, *singular, *right; /* J / D = left' diag(singular) right, vectors in rows */
  double *projected, *bent, *weights, *velocity, *step;
  ol_scratch scratch;
} ol_marquardt;

/* Whether the Jacobian is small enough to hold and factor. */
bool ol_marquardt_fits(const ol_run *run);

void ol_marquardt_start(ol_run *run, ol_marquardt *method);
void ol_marquardt_release(ol_marquardt *method);

/* Advances the run, unless no damping gives a better point. */
ol_status ol_marquardt_step(ol_run *run, ol_marquardt *method, ol_progress *progress, bool *moved,
                            ol_error *err);
