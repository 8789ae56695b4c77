/* The Lanczos process, with every vector kept orthogonal to all before it, so that no ghost
 * eigenvalues appear. It builds orthonormal rows V and the projection V H V'. The projection is
 * measured entry by entry, so it stays right when the caller puts in vectors of its own. */
#pragma once

#include "kernels/rng.h"
#include "linalg/dense.h"
#include "linalg/operator.h"

typedef struct {
  ol_operator matrix;
  int64_t capacity, count;
  double *basis; /* `count` rows, then the next vector, which has not been multiplied yet */
  bool has_next; /* false after a breakdown: H maps the basis into itself */
  double beta;   /* how much of the next vector the last product had */
  double norm;   /* the longest product so far: a lower bound on |H| */
  int64_t products;
  ol_rng rng;

  double *projection; /* count by count */
  /* Set by ol_lanczos_ritz: ascending Ritz values, and a row of coordinates for each. */
  double *values, *coordinates;

  double *column; /* the last row of the projection, as the last step measured it */
  double *spare;  /* 2 (capacity + 1) entries, for the caller */
  double *correction, *tiles;
  ol_scratch scratch;
  ol_pool memory;
} ol_lanczos;

/* Takes room for up to `capacity` vectors of `size`. `lanczos` starts as {0}. */
ol_status ol_lanczos_init(ol_lanczos *lanczos, int64_t size, int64_t capacity, ol_error *err);
void ol_lanczos_free(ol_lanczos *lanczos);

/* Empties the basis, and restarts the random vectors. */
void ol_lanczos_reset(ol_lanczos *lanczos, const ol_operator *matrix);

static inline double *ol_lanczos_vector(const ol_lanczos *lanczos, int64_t index) {
  return lanczos->basis + index * lanczos->matrix.size;
}

/* Makes the part of v outside the basis the next vector; v is random if NULL. False if there is no
 * such part. */
bool ol_lanczos_offer(ol_lanczos *lanczos, const double *v);

/* Moves the next vector into the basis, at the cost of one product, which gives the vector after
 * it. Needs `has_next`, and count < capacity. A product that is not finite is OL_NUMERIC. */
ol_status ol_lanczos_step(ol_lanczos *lanczos, ol_error *err);

ol_status ol_lanczos_ritz(ol_lanczos *lanczos, ol_error *err);
/* |H y - value y| of Ritz pair `index`, if the basis came from one start and restarts. */
double ol_lanczos_residual(const ol_lanczos *lanczos, int64_t index);

/* Shrinks the basis to `kept` combinations of it, whose coordinates are orthonormal rows of `count`
 * entries. The next vector stays. */
void ol_lanczos_restart(ol_lanczos *lanczos, int64_t kept, const double *coordinates);

/* coordinates = V v, and v = V' coordinates. */
void ol_lanczos_project(const ol_lanczos *lanczos, const double *v, double *coordinates);
void ol_lanczos_combine(const ol_lanczos *lanczos, const double *coordinates, double *v);

/* The size below which an eigenvalue or a residual is lost in the products' error. */
double ol_lanczos_noise(const ol_lanczos *lanczos);
