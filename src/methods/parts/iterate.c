#include "methods/parts/iterate.h"

#include "kernels/vector.h"

void ol_iterate_take(ol_run *run, ol_iterate *point) {
  point->x = ol_pool_doubles(&run->pool, run->n);
  point->g = ol_pool_doubles(&run->pool, run->n);
}

void ol_iterate_copy(int64_t n, const ol_iterate *from, ol_iterate *to) {
  ol_copy(n, from->x, to->x);
  ol_copy(n, from->g, to->g);
  to->f = from->f;
  to->grad_norm = from->grad_norm;
  to->evaluated = from->evaluated;
}

bool ol_iterate_is_finite(int64_t n, const ol_iterate *point) {
  return isfinite(point->f) && ol_all_finite(n, point->g);
}

double ol_size_of_x(const ol_run *run) { return fmax(ol_norm(run->n, run->here.x), 1); }

void ol_draw_on_sphere(ol_run *run, double radius, double *v) {
  ol_rng_fill_normal(run->rng, run->n, v);
  ol_scale(run->n, radius / ol_norm(run->n, v), v, v);
}
