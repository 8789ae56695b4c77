/* With u = z - origin, B the tangent basis, n the normal and b the bend, the point is
 * x + B u + h(u) n, where h = (c - 1) / b and c = sqrt(1 - b^2 |u|^2). */
#include "curvature/chart.h"

#include "kernels/vector.h"

#include <math.h>

static void reflect(const ol_chart *chart, double *v) {
  int64_t n = chart->whole->size;
  if (chart->face->normal)
    ol_axpy(n, -ol_dot(n, chart->mirror, v), chart->mirror, v);
}

void ol_chart_tangent(const ol_chart *chart, const double *v, double *tangent) {
  ol_fill(chart->whole->size, 0, tangent);
  for (int64_t i = 0; i < chart->problem.size; i++)
    tangent[chart->kept[i]] = v[i];
  reflect(chart, tangent);
}

const double *ol_chart_point(ol_chart *chart, const double *z) {
  int64_t m = chart->problem.size, n = chart->whole->size;
  if (chart->has_gradient && memcmp(z, chart->at, (size_t)m * sizeof *z) == 0)
    return chart->point;
  chart->has_gradient = false;
  ol_copy(m, z, chart->at);
  ol_subtract(m, z, chart->origin, chart->offset);
  ol_chart_tangent(chart, chart->offset, chart->point);
  double bend = chart->face->bend, distance = ol_norm(m, chart->offset), sine = bend * distance;
  chart->cosine = sqrt(1 - sine * sine);
  if (bend != 0)
    ol_axpy(n, -sine * distance / (1 + chart->cosine), chart->face->normal, chart->point);
  ol_axpy(n, 1, chart->x, chart->point);
  return chart->point;
}

/* The chart's Jacobian times v. */
static void push_forward(const ol_chart *chart, const double *v, double *out) {
  ol_chart_tangent(chart, v, out);
  if (chart->face->bend != 0) {
    double rise = -chart->face->bend * ol_dot(chart->problem.size, chart->offset, v);
    ol_axpy(chart->whole->size, rise / chart->cosine, chart->face->normal, out);
  }
}

/* Its transpose times w, which is spoiled. */
static void pull_back(const ol_chart *chart, double *w, double *out) {
  double bend = chart->face->bend;
  double along = bend != 0 ? ol_dot(chart->whole->size, chart->face->normal, w) : 0;
  reflect(chart, w);
  for (int64_t i = 0; i < chart->problem.size; i++)
    out[i] = w[chart->kept[i]];
  if (bend != 0)
    ol_axpy(chart->problem.size, -along * bend / chart->cosine, chart->offset, out);
}

/* A held variable's derivatives do not count, and may be infinite, as sqrt's is at its bound. */
static void drop_held(const ol_chart *chart, double *w) {
  for (int64_t i = 0; i < chart->whole->size; i++)
    if (chart->face->freedom[i] == OL_HELD)
      w[i] = 0;
}

static ol_status visit(ol_chart *chart, const double *z, ol_error *err) {
  const double *point = ol_chart_point(chart, z), *normal = chart->face->normal;
  if (chart->has_gradient)
    return OL_OK;
  OL_TRY(ol_gradient(chart->whole, point, NULL, chart->gradient, err));
  ol_face_add_penalty(chart->face, point, NULL, chart->gradient);
  drop_held(chart, chart->gradient);
  chart->push = normal ? ol_dot(chart->whole->size, normal, chart->gradient) : 0;
  chart->has_gradient = true;
  return OL_OK;
}

static ol_status chart_value(ol_problem *self, const double *z, double *f, ol_error *err) {
  ol_chart *chart = (ol_chart *)self;
  const ol_prox *prox = chart->face->prox;
  const double *point = ol_chart_point(chart, z);
  double penalty = 0;
  if (!ol_prox_is_set(prox))
    OL_TRY(ol_prox_value(prox, point, &penalty, err));
  OL_TRY(ol_value(chart->whole, point, f, err));
  *f += penalty;
  return OL_OK;
}

static ol_status chart_gradient(ol_problem *self, const double *z, double *f, double *g,
                                ol_error *err) {
  ol_chart *chart = (ol_chart *)self;
  OL_TRY(visit(chart, z, err));
  ol_copy(chart->whole->size, chart->gradient, chart->product);
  pull_back(chart, chart->product, g);
  return f ? chart_value(self, z, f, err) : OL_OK;
}

/* Turns `product`, the whole Hessian times `lifted`, into the chart's Hessian times v. */
static void finish_product(ol_chart *chart, const double *v, double *out) {
  int64_t m = chart->problem.size;
  double bend = chart->face->bend, pull = -chart->push * bend / chart->cosine;
  ol_face_add_penalty(chart->face, chart->point, chart->lifted, chart->product);
  drop_held(chart, chart->product);
  pull_back(chart, chart->product, out);
  if (bend == 0)
    return;
  double turn = bend / chart->cosine;
  ol_axpy(m, pull, v, out);
  ol_axpy(m, pull * (turn * (turn * ol_dot(m, chart->offset, v))), chart->offset, out);
}

static ol_status chart_hvp(ol_problem *self, const double *z, const double *v, double *out,
                           ol_error *err) {
  ol_chart *chart = (ol_chart *)self;
  OL_TRY(visit(chart, z, err));
  push_forward(chart, v, chart->lifted);
  OL_TRY(ol_hvp(chart->whole, chart->point, chart->lifted, chart->product, err));
  finish_product(chart, v, out);
  return OL_OK;
}

static ol_status chart_hessian(ol_problem *self, const double *z, double *out, ol_error *err) {
  ol_chart *chart = (ol_chart *)self;
  int64_t m = self->size, n = chart->whole->size;
  if (!chart->hessian)
    chart->hessian = ol_pool_take_raw(&self->scratch, n * n + m, sizeof(double));
  OL_TRY(ol_pool_check(&self->scratch, err));
  OL_TRY(visit(chart, z, err));
  OL_TRY(ol_hessian(chart->whole, chart->point, chart->hessian, err));
  /* Each row of H becomes a row of H J, whose columns are the products wanted. */
  double *unit = chart->hessian + n * n;
  for (double *row = chart->hessian; row < unit; row += n) {
    ol_copy(n, row, chart->product);
    drop_held(chart, chart->product);
    pull_back(chart, chart->product, row);
  }
  ol_fill(m, 0, unit);
  for (int64_t j = 0; j < m; j++) {
    unit[j] = 1;
    push_forward(chart, unit, chart->lifted);
    for (int64_t i = 0; i < n; i++)
      chart->product[i] = chart->hessian[i * n + j];
    finish_product(chart, unit, out + j * m);
    unit[j] = 0;
  }
  return OL_OK;
}

static void chart_release(ol_problem *self) { (void)self; }

static const ol_problem_kind by_products = {
    .value = chart_value, .gradient = chart_gradient, .hvp = chart_hvp, .release = chart_release};
static const ol_problem_kind by_hessian = {.value = chart_value,
                                           .gradient = chart_gradient,
                                           .hvp = chart_hvp,
                                           .hessian = chart_hessian,
                                           .release = chart_release};

/* Gives the variable where the normal is largest, onto which the mirror turns it. */
static int64_t set_mirror(ol_chart *chart) {
  const double *normal = chart->face->normal;
  int64_t n = chart->whole->size, pivot = 0;
  for (int64_t i = 1; i < n; i++)
    if (fabs(normal[i]) > fabs(normal[pivot]))
      pivot = i;
  ol_copy(n, normal, chart->mirror);
  chart->mirror[pivot] += copysign(1, normal[pivot]);
  ol_scale(n, 1 / sqrt(1 + fabs(normal[pivot])), chart->mirror, chart->mirror);
  return pivot;
}

ol_status ol_chart_open(ol_problem *whole, const double *x, const ol_face *face, ol_chart *chart,
                        ol_error *err) {
  int64_t n = whole->size, m = 0;
  *chart = (ol_chart){.whole = whole, .face = face, .x = x};
  ol_pool *pool = &chart->problem.scratch;
  double **vectors[] = {&chart->origin, &chart->mirror,   &chart->at,     &chart->offset,
                        &chart->point,  &chart->gradient, &chart->lifted, &chart->product};
  for (int v = 0; v < OL_COUNT(vectors); v++)
    *vectors[v] = ol_pool_doubles(pool, n);
  chart->kept = ol_pool_take(pool, n, sizeof(int64_t));
  OL_TRY(ol_pool_check(pool, err));
  int64_t pivot = face->normal ? set_mirror(chart) : -1;
  for (int64_t i = 0; i < n; i++)
    if (i != pivot && face->freedom[i] != OL_HELD) {
      chart->origin[m] = x[i];
      chart->kept[m++] = i;
    }
  /* A few free variables among many are cheaper by products than by the whole Hessian. */
  chart->problem.kind = whole->kind->hessian && n <= 2 * m ? &by_hessian : &by_products;
  chart->problem.size = m;
  chart->problem.epsilon = whole->epsilon;
  chart->problem.work = whole->work;
  return OL_OK;
}
