/* The point nearest to 0 in the convex hull of a growing set of vectors (Wolfe, 1976). */
#pragma once

#include "linalg/dense.h"

typedef struct {
  int64_t size, count; /* set `count` to 0 to start anew */
  double *nearest;
  double *points, *weights; /* only those with a weight are kept: at most size + 1 */
  double *edges, *affine;
  ol_scratch scratch;
} ol_hull;

void ol_hull_start(ol_hull *hull, int64_t size, ol_pool *pool);
void ol_hull_release(ol_hull *hull);
ol_status ol_hull_add(ol_hull *hull, const double *point, ol_error *err);
