/* Levenberg-Marquardt, on the Jacobian (marquardt.h) or, where that is too large, on its products.
 */
#include "methods/parts/marquardt.h"
#include "methods/parts/model.h"
#include "methods/trust_region.h"

typedef struct {
  double damping;
  bool geodesic;
  int subproblem;
  ol_marquardt dense;
  ol_progress progress;
  ol_stage krylov;
} levenberg_marquardt;

static const ol_option options[] = {
    OL_REAL(levenberg_marquardt, damping, NAN, OL_NON_NEGATIVE),
    OL_BOOLEAN(levenberg_marquardt, geodesic, true),
    OL_CHOICE(levenberg_marquardt, subproblem, -1, ol_subproblem_choices),
    {0},
};

static ol_status start(ol_run *run, void *self, ol_error *err) {
  levenberg_marquardt *method = self;
  if (run->problem->residual_count == 0)
    return ol_fail(err, OL_INVALID,
                   "levenberg_marquardt needs the residuals: pass ol.least_squares(residuals)");
  bool dense =
      method->subproblem < 0 ? ol_marquardt_fits(run) : method->subproblem == OL_SUBPROBLEM_EXACT;
  if (!dense) {
    static const char why[] = "the subproblem is \"krylov\"";
    static const ol_unused_option unused[] = {{"damping", why}, {"geodesic", why}, {0}};
    run->unused = unused;
    return ol_run_add_stage(run, &ol_gauss_newton_region, &method->krylov, err);
  }
  method->dense.damping = method->damping;
  method->dense.geodesic = method->geodesic;
  ol_marquardt_start(run, &method->dense);
  ol_progress_start(run, &method->progress, (const char *[]){"reach", "progress"});
  return OL_OK;
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  levenberg_marquardt *method = self;
  if (method->krylov.method)
    return method->krylov.method->step(run, method->krylov.self, err);
  bool moved = false;
  if (!ol_progress_exhausted(&method->progress))
    OL_TRY(ol_marquardt_step(run, &method->dense, &method->progress, &moved, err));
  return moved ? OL_OK : ol_run_give_up(run, "no damping gives a lower value", err);
}

/* A gradient at the rounding level can still leave digits to gain, since J resolves more than J'J.
 */
static ol_status test(ol_run *run, void *self, ol_error *err) {
  bool decides = ((levenberg_marquardt *)self)->krylov.method || !isnan(run->settings.tol);
  return decides ? ol_run_test_gradient(run, err) : OL_OK;
}

static void release(void *self) { ol_marquardt_release(&((levenberg_marquardt *)self)->dense); }

const ol_method ol_method_levenberg_marquardt = {
    .name = "levenberg_marquardt",
    .flags = OL_TAKES_NO_LR,
    .options = options,
    .size = sizeof(levenberg_marquardt),
    .start = start,
    .step = step,
    .test = test,
    .release = release,
};
