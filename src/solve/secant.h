/* The inverse Hessian of L-BFGS (Liu and Nocedal, 1989): the latest steps s and the changes y that
 * they made in the gradient. The two-loop recursion runs on their inner products, so an iteration
 * reads the pairs twice, where the textbook form reads them four times. Long pairs are
 * stored as float32: that halves the traffic, and H stays the exact BFGS matrix of what is stored.
 */
#pragma once

#include "solve/method.h"

typedef struct {
  int64_t n, memory, stride;
  ol_dtype dtype;
  char *pairs;     /* `stride` apart: s and y of slot 0, of slot 1... */
  double *sy, *yy; /* by slots: s[i] . y[j] at i memory + j, for i no newer than j */
  double *with_g;  /* by age, oldest first: s . g and y . g for the latest gradient */
  struct {
    int64_t count, oldest;
  } ring;
  struct {
    double s, y;
  } unit; /* powers of two that the pairs are stored times, to stay in range */

  void **vectors; /* scratch, as are the next two */
  double *weights, *shares;
  int workers;
} ol_secants;

/* In a method's `start`. */
void ol_secants_start(ol_secants *secants, ol_run *run, int64_t memory);

static inline void ol_secants_clear(ol_secants *secants) { secants->ring.count = 0; }

/* Takes in the step from `before` to `after`, unless its curvature is not positive. `next_g` is the
 * gradient that ol_secants_direction will get. */
void ol_secants_add(ol_secants *secants, const ol_iterate *before, const ol_iterate *after,
                    const double *next_g);

/* direction = -H g, with at least one pair held. Gives g . direction. */
double ol_secants_direction(ol_secants *secants, const double *g, double *direction);
