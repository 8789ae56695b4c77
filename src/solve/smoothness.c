#include "solve/smoothness.h"

#include "kernels/vector.h"
#include "problem/linear_model.h"

enum { FEWEST_PROBES = 512, ROWS_PER_PROBE = 16, FIRST_POWER_STEPS = 4, WIDENINGS = 8 };
enum { FROM, NEAR, G_HERE, G_NEAR, MOVE, VECTORS };

void ol_smoothness_start(ol_smoothness *self, ol_run *run, int64_t batch) {
  const ol_linear_model *model = ol_as_linear_model(run->problem);
  self->batch = batch;
  self->scratch = ol_pool_doubles(&run->pool, VECTORS * run->n + (model ? model->design.width : 0));
  if (batch > 1)
    ol_run_state(run, "steepest", OL_FLOAT64, run->n, &self->steepest);
}

/* The two sides of the inequality. */
typedef struct {
  double squares, products;
} secants;

static ol_status probe_row(ol_smoothness *self, ol_run *run, int64_t row, const double *x,
                           const double *y, secants *sums, ol_error *err) {
  int64_t n = run->n;
  double *change = self->scratch + G_HERE * n, *other = self->scratch + G_NEAR * n;
  OL_TRY(ol_rows_gradient(run->problem, &(ol_rows){row, 1}, x, change, err));
  OL_TRY(ol_rows_gradient(run->problem, &(ol_rows){row, 1}, y, other, err));
  ol_subtract(n, change, other, change);
  sums->squares += ol_dot(n, change, change);
  sums->products += fabs(ol_dot(n, change, self->scratch + MOVE * n));
  return OL_OK;
}

/* The same at the cost of the row's entries. */
static ol_status probe_linear_row(ol_smoothness *self, ol_run *run, int64_t row, const double *x,
                                  const double *y, secants *sums, ol_error *err) {
  ol_linear_model *model = ol_as_linear_model(run->problem);
  const ol_design *design = &model->design;
  int64_t n = run->n, width = design->width;
  double *change = self->scratch + G_HERE * n, *other = self->scratch + G_NEAR * n;
  double *z = self->scratch + VECTORS * n;
  ol_rows one = {row, 1};
  ol_problem *loss;
  OL_TRY(ol_terms_select(&model->terms, &one, &loss, err));
  ol_design_scores(design, &one, x, z);
  OL_TRY(loss->kind->gradient(loss, z, NULL, change, err));
  ol_design_scores(design, &one, y, z);
  OL_TRY(loss->kind->gradient(loss, z, NULL, other, err));
  ol_subtract(width, change, other, change);
  ol_design_scores(design, &one, self->scratch + MOVE * n, z);
  sums->squares += ol_dot(width, change, change) * ol_design_squared_norm(design, row);
  sums->products += fabs(ol_dot(width, change, z));
  return OL_OK;
}

/* One row is drawn from each of equal stretches of the data. */
static ol_status probe_rows(ol_smoothness *self, ol_run *run, const double *x, const double *y,
                            double *l, ol_error *err) {
  int64_t rows = ol_epoch_size(run->problem);
  int64_t probes = ol_min(rows, ol_max(FEWEST_PROBES, rows / ROWS_PER_PROBE));
  ol_rng rng = ol_rng_split(run->rng, (uint64_t)run->iteration + 2);
  secants sums = {0};
  ol_subtract(run->n, x, y, self->scratch + MOVE * run->n);
  for (int64_t i = 0; i < probes; i++) {
    int64_t first = (int64_t)((__int128_t)i * rows / probes);
    int64_t end = (int64_t)((__int128_t)(i + 1) * rows / probes);
    int64_t row = first + (int64_t)ol_rng_below(&rng, (uint64_t)(end - first));
    OL_TRY((ol_as_linear_model(run->problem) ? probe_linear_row : probe_row)(self, run, row, x, y,
                                                                             &sums, err));
  }
  *l = sums.squares / sums.products;
  return OL_OK;
}

/* A distance over which a difference of gradients is neither rounding nor far from local. */
static double reach_of(const ol_run *run) {
  return cbrt(run->problem->epsilon) * fmax(ol_norm(run->n, run->here.x), 1);
}

/* A loss may be linear near the start, as Huber's is, so the probe widens until it is not. It
 * leaves out the start itself, where a kink, such as a norm's at 0, would pass for curvature. */
static ol_status probe_downhill(ol_smoothness *self, ol_run *run, double *l, ol_error *err) {
  double *x = self->scratch + FROM * run->n, *y = self->scratch + NEAR * run->n;
  double slope = ol_norm(run->n, run->here.g), reach = reach_of(run);
  *l = NAN;
  for (int i = 0; i <= WIDENINGS && slope > 0 && !(*l > 0); i++, reach *= 16) {
    ol_combine(run->n, 1, run->here.x, -reach / slope / 16, run->here.g, x);
    ol_combine(run->n, 1, run->here.x, -reach / slope, run->here.g, y);
    OL_TRY(probe_rows(self, run, x, y, l, err));
  }
  return OL_OK;
}

/* One step of the power method on the whole objective's Hessian. */
static ol_status probe_whole(ol_smoothness *self, ol_run *run, const ol_iterate *at, double *l,
                             ol_error *err) {
  int64_t n = run->n;
  double *y = self->scratch + NEAR * n, *change = self->scratch + G_NEAR * n;
  double reach = reach_of(run);
  ol_combine(n, 1, at->x, reach / ol_norm(n, self->steepest), self->steepest, y);
  OL_TRY(ol_gradient(run->problem, y, NULL, change, err));
  ol_subtract(n, change, at->g, change);
  *l = ol_norm(n, change) / reach;
  if (isnormal(*l))
    ol_copy(n, change, self->steepest);
  else
    *l = 0;
  return OL_OK;
}

static ol_status step_downhill(ol_run *run, double step, ol_iterate *to, ol_error *err) {
  ol_combine(run->n, 1, run->here.x, -step, run->here.g, to->x);
  ol_project(run->prox, to->x, NULL);
  return ol_gradient(run->problem, to->x, NULL, to->g, err);
}

static ol_status estimate(ol_smoothness *self, ol_run *run, const double *y, double *l,
                          ol_error *err) {
  double of_row = NAN, of_whole = 0, share = 1 / (double)self->batch;
  double rounding = pow(run->problem->epsilon, 0.75) * ol_norm(run->n, run->here.x);
  if (y && ol_distance(run->n, run->here.x, y) > rounding)
    OL_TRY(probe_rows(self, run, run->here.x, y, &of_row, err));
  else
    OL_TRY(probe_downhill(self, run, &of_row, err));
  ol_iterate at = run->here;
  if (self->steepest && !y && of_row > 0) { /* one safe step on, past any kink at the start */
    at = (ol_iterate){.x = self->scratch + FROM * run->n, .g = self->scratch + G_HERE * run->n};
    OL_TRY(step_downhill(run, 0.5 / (of_row + run->problem->l2), &at, err));
  }
  if (self->steepest && !y) {
    ol_rng rng = ol_rng_split(run->rng, 1);
    ol_rng_fill_normal(&rng, run->n, self->steepest);
  }
  for (int i = 0; self->steepest && i < (y ? 1 : FIRST_POWER_STEPS); i++)
    OL_TRY(probe_whole(self, run, &at, &of_whole, err));
  *l = share * (of_row + run->problem->l2) + (1 - share) * of_whole;
  return OL_OK;
}

ol_status ol_smoothness_estimate(ol_smoothness *self, ol_run *run, const double *y, double *l,
                                 ol_error *err) {
  ol_evals evals = run->problem->evals;
  ol_status status = estimate(self, run, y, l, err);
  run->problem->evals = evals;
  return status;
}
