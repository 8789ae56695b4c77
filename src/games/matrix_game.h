/* Zero-sum games in mixed strategies: min over x, max over y of x' A y, each on a simplex. */
#pragma once

#include "core/sparse.h"

#include <stdbool.h>

/* One of `dense`, which is row-major, and `sparse` is set. */
typedef struct {
  int64_t rows, columns;
  const double *dense;
  const ol_sparse *sparse;
} ol_payoff;

typedef struct {
  double tol;       /* the gap to reach; NAN for as small as the method can make it */
  int64_t max_iter; /* of both methods together */
} ol_matrix_game_options;

typedef struct {
  double *x, *y;       /* the caller's room for the strategies */
  double lower, upper; /* min(A y) and max(A' x), between which the game's value lies */
  double value;        /* x' A y */
  double pure_lower, pure_upper;
  int64_t iterations;
  const char *method;
  bool converged;
} ol_equilibrium;

ol_status ol_solve_matrix_game(const ol_payoff *payoff, const ol_matrix_game_options *options,
                               ol_equilibrium *found, ol_error *err);
