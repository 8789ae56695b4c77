#include "methods/default/face_newton.h"

#include "curvature/chart.h"
#include "kernels/vector.h"
#include "methods/parts/iterate.h"
#include "methods/parts/progress.h"

#define MOST_ATTEMPTS 24

/* The model on the face through `here`, for one step. It starts as {0}. */
typedef struct {
  ol_pool memory;
  ol_face face;
  ol_chart chart;
  ol_subproblem *subproblem; /* NULL if there is no model */
  double *step;
} face_model;

/* Variables at a kink stay there even if the gradient would free them. */
static void hold_kinks(int64_t n, ol_face *face) {
  for (int64_t i = 0; i < n; i++)
    if (face->freedom[i] != OL_FREE) {
      face->freedom[i] = OL_HELD;
      if (face->normal)
        face->normal[i] = 0;
    }
  if (face->normal)
    ol_scale(n, 1 / ol_norm(n, face->normal), face->normal, face->normal);
}

static ol_status build_model(ol_run *run, face_model *model, ol_error *err) {
  const ol_iterate *here = &run->here;
  OL_TRY(ol_face_at(run->prox, run->n, here->x, here->g, run->problem->epsilon, &model->memory,
                    &model->face, err));
  hold_kinks(run->n, &model->face);
  OL_TRY(ol_chart_open(run->problem, here->x, &model->face, &model->chart, err));
  ol_problem *problem = &model->chart.problem;
  int64_t size = problem->size;
  if (size == 0)
    return OL_OK;
  double *hessian = ol_pool_take_raw(&model->memory, size * size, sizeof(double));
  double *gradient = ol_pool_doubles(&model->memory, size);
  model->step = ol_pool_doubles(&model->memory, size);
  OL_TRY(ol_pool_check(&model->memory, err));
  OL_TRY(ol_gradient(problem, model->chart.origin, NULL, gradient, err));
  OL_TRY(ol_hessian(problem, model->chart.origin, hessian, err));
  if (!ol_all_finite(size, gradient) || !ol_all_finite(size * size, hessian))
    return OL_OK;
  model->subproblem = ol_subproblem_new(size, err);
  if (!model->subproblem)
    return err->status;
  ol_subproblem_set_dense(model->subproblem, hessian, gradient);
  return OL_OK;
}

/* On a side of a simplex or an L1 ball, ends the move to `trial` where a variable reaches 0, and
 * gives the share of it that is left. */
static double stop_at_edge(ol_run *run, const ol_face *face) {
  const double *x = run->here.x;
  double *to = run->trial.x, share = 1;
  int64_t first = -1;
  for (int64_t i = 0; face->normal && face->bend == 0 && i < run->prox->size; i++)
    if (x[i] * to[i] < 0 && x[i] / (x[i] - to[i]) < share) {
      share = x[i] / (x[i] - to[i]);
      first = i;
    }
  if (first >= 0) {
    ol_combine(run->n, 1 - share, x, share, to, to);
    to[first] = 0;
  }
  return share;
}

static ol_status place_trial(ol_run *run, face_model *model, double *share, ol_error *err) {
  ol_axpy(model->chart.problem.size, 1, model->chart.origin, model->step);
  ol_copy(run->n, ol_chart_point(&model->chart, model->step), run->trial.x);
  *share = stop_at_edge(run, &model->face);
  /* Projecting a point that is on a flat side would only lift its zeros by rounding. */
  if (!model->face.normal || model->face.bend != 0)
    ol_project(run->prox, run->trial.x, NULL);
  run->trial.evaluated = false;
  return ol_run_evaluate(run, &run->trial, err);
}

static ol_status search(ol_run *run, ol_face_newton *method, face_model *model, bool *moved,
                        ol_error *err) {
  double rounding = 256 * run->problem->epsilon * fabs(run->here.f);
  for (int attempt = 0; attempt < MOST_ATTEMPTS && !*moved; attempt++) {
    ol_step solved;
    OL_TRY(ol_trust_region_step(model->subproblem, method->radius, model->step, &solved, err));
    double predicted = -solved.value, share;
    /* Where values cannot judge a step, only Newton's own are taken, while they converge. */
    if (predicted <= rounding &&
        !(solved.lambda == 0 && predicted > 0 && predicted < method->predicted / 4))
      break;
    OL_TRY(place_trial(run, model, &share, err));
    double fall = run->here.f - run->trial.f, promised = share * predicted;
    bool finite = isfinite(fall) && ol_all_finite(run->n, run->trial.g);
    double ratio = !finite ? 0 : promised <= rounding ? fall >= -rounding : fall / promised;
    method->radius = ol_next_radius(method->radius, share * solved.norm, ratio);
    *moved = ratio >= OL_ACCEPTABLE;
    if (*moved)
      method->predicted = share < 1 ? INFINITY : predicted;
  }
  return OL_OK;
}

ol_status ol_face_newton_step(ol_run *run, ol_face_newton *method, bool *moved, ol_error *err) {
  if (method->radius == 0)
    *method = (ol_face_newton){.radius = ol_size_of_x(run), .predicted = INFINITY};
  *moved = false;
  face_model model = {0};
  ol_status status = build_model(run, &model, err);
  if (status == OL_OK && model.subproblem)
    status = search(run, method, &model, moved, err);
  ol_subproblem_free(model.subproblem);
  ol_problem_release(&model.chart.problem);
  ol_pool_free(&model.memory);
  if (status == OL_OK && *moved)
    ol_run_advance(run, true);
  return status;
}
