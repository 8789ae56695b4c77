/* The lowest eigenvalues of an operator, by thick-restart Lanczos (Wu and Simon, 2000). */
#pragma once

#include "linalg/lanczos.h"

typedef struct {
  int64_t count;
  double tolerance; /* on each residual, relative to its eigenvalue */
  int64_t max_products;
  /* With `has_floor`, the search for one pair also ends once it has shown that no eigenvalue lies
   * at or below `floor`. That takes far fewer products than convergence in a crowded spectrum. The
   * tolerance then ends it only below the floor, or where rounding hides the difference. */
  bool has_floor;
  double floor;
} ol_eigen_request;

typedef struct {
  bool settled;     /* false if the products ran out first */
  bool above_floor; /* wrong with a probability of about 1e-4, over the random start */
  double residual;  /* the largest among the pairs */
  double highest;   /* the largest Ritz value seen: a lower bound on the largest eigenvalue */
} ol_eigen_outcome;

/* The basis size that serves `count` pairs. */
int64_t ol_eigen_capacity(int64_t size, int64_t count);

/* Goes on from the basis in `lanczos`: empty after a reset, or as an earlier search left it. It
 * leaves the pairs in the first `count` of its `values` and vectors, repeated ones as often as they
 * occur. If it did not settle they are estimates from above, and there may be fewer. */
ol_status ol_lowest_eigenpairs(ol_lanczos *lanczos, const ol_eigen_request *request,
                               ol_eigen_outcome *outcome, ol_error *err);
