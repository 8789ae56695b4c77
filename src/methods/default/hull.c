#include "methods/default/hull.h"

#include "kernels/vector.h"

#include <float.h>

void ol_hull_start(ol_hull *hull, int64_t size, ol_pool *pool) {
  hull->size = size;
  hull->nearest = ol_pool_doubles(pool, size);
  hull->weights = ol_pool_doubles(pool, size + 2);
  hull->affine = ol_pool_doubles(pool, size + 2);
  hull->points = ol_pool_take_raw(pool, (size + 2) * size, sizeof(double));
  hull->edges = ol_pool_take_raw(pool, (size + 1) * size, sizeof(double));
}

void ol_hull_release(ol_hull *hull) { ol_scratch_free(&hull->scratch); }

/* The weights, of any sign, of the point nearest to 0 in the plane through the points. */
static ol_status solve_affine(ol_hull *hull, ol_error *err) {
  int64_t n = hull->size, edges = hull->count - 1, rank;
  hull->affine[0] = 1;
  if (edges == 0)
    return OL_OK;
  for (int64_t i = 0; i < n; i++)
    for (int64_t k = 0; k < edges; k++)
      hull->edges[i * edges + k] = hull->points[i] - hull->points[(k + 1) * n + i];
  OL_TRY(ol_lstsq(n, edges, 1, hull->edges, hull->points, DBL_EPSILON, hull->affine + 1, &rank,
                  &hull->scratch, err));
  for (int64_t k = 1; k <= edges; k++)
    hull->affine[0] -= hull->affine[k];
  return OL_OK;
}

static void drop(ol_hull *hull, int64_t k) {
  hull->count--;
  hull->weights[k] = hull->weights[hull->count];
  ol_copy(hull->size, hull->points + hull->count * hull->size, hull->points + k * hull->size);
}

/* Moves the weights toward the affine ones, and gives the first that reaches 0, or -1. */
static int64_t approach(ol_hull *hull) {
  int64_t blocking = -1;
  double share = 1;
  for (int64_t k = 0; k < hull->count; k++) {
    double weight = hull->weights[k], target = hull->affine[k];
    if (target < 0 && weight <= share * (weight - target)) {
      share = weight / (weight - target);
      blocking = k;
    }
  }
  ol_combine(hull->count, 1 - share, hull->weights, share, hull->affine, hull->weights);
  return blocking;
}

ol_status ol_hull_add(ol_hull *hull, const double *point, ol_error *err) {
  int64_t n = hull->size;
  if (hull->count == n + 2)
    drop(hull, 0);
  ol_copy(n, point, hull->points + hull->count * n);
  hull->weights[hull->count++] = 0;
  for (;;) {
    OL_TRY(solve_affine(hull, err));
    int64_t blocking = approach(hull);
    if (blocking < 0)
      break;
    drop(hull, blocking);
  }
  ol_fill(n, 0, hull->nearest);
  for (int64_t k = 0; k < hull->count; k++)
    ol_axpy(n, hull->weights[k], hull->points + k * n, hull->nearest);
  return OL_OK;
}
