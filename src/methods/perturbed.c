/* Perturbed gradient descent (Jin, Ge, Netrapalli, Kakade and Jordan, 2017) and its accelerated
 * form (Jin, Netrapalli and Jordan, 2018). Where the gradient is small they jump to a random point
 * of a ball. If `wait` steps later the value has not fallen, the point that they left is the
 * answer. */
#include "kernels/vector.h"
#include "methods/parts/gradient_step.h"
#include "methods/parts/iterate.h"
#include "methods/parts/verdict.h"

/* For the papers' constants: the accuracy if `tol` gives none, and the chance of failure. */
#define ACCURACY 1e-4
#define FAILURE 0.1
/* For the practical variants: shares of the size of x and of the largest gradient so far. */
#define RADIUS_SHARE 1e-3
#define GRADIENT_SHARE 1e-3
#define WAIT 100
#define MOMENTUM 0.9

typedef struct {
  double radius, grad_threshold, min_decrease, L1, L2, L3, gap, momentum;
  int64_t wait;
  bool accelerated, threshold_is_final;
  double accuracy;
  ol_gradient_step rule;
  struct {
    double jumped_at; /* the iteration of the last jump */
    double left_value, steepest;
    double settling; /* the answer is found, and only needs more digits */
  } seen;
  double *left; /* the point that the last jump left */
  double *velocity;
  ol_iterate jumped, ahead;
} perturbed;

#define SHARED_OPTIONS                                                                             \
  OL_REAL(perturbed, radius, NAN, OL_NON_NEGATIVE),                                                \
      OL_REAL(perturbed, grad_threshold, NAN, OL_LIMIT),                                           \
      OL_INTEGER(perturbed, wait, -1, OL_NON_NEGATIVE),                                            \
      OL_REAL(perturbed, min_decrease, NAN, OL_ANY), OL_REAL(perturbed, L1, NAN, OL_POSITIVE),     \
      OL_REAL(perturbed, L2, NAN, OL_POSITIVE), OL_REAL(perturbed, L3, NAN, OL_POSITIVE),          \
      OL_REAL(perturbed, gap, 1, OL_POSITIVE)

static const ol_option plain_options[] = {SHARED_OPTIONS, {0}};
static const ol_option accelerated_options[] = {
    SHARED_OPTIONS, OL_REAL(perturbed, momentum, NAN, OL_BELOW_ONE), {0}};

static double given_or(double given, double otherwise) { return isnan(given) ? otherwise : given; }

/* The papers' constants, with their free factor c at 1. */
static void apply_theory(const ol_run *run, perturbed *method) {
  double eps = method->accuracy, l1 = method->L1, l2 = method->L2;
  double chi = 3 * fmax(log((double)run->n * l1 * method->gap / (eps * eps * FAILURE)), 4);
  double kappa = fmax(l1 / sqrt(l2 * eps), 1);
  double threshold = method->accelerated ? eps : eps / (chi * chi);
  double wait = ceil(chi * (method->accelerated ? sqrt(kappa) : kappa));
  method->grad_threshold = given_or(method->grad_threshold, threshold);
  method->radius = given_or(method->radius, threshold * method->rule.fixed);
  method->min_decrease = given_or(method->min_decrease, sqrt(pow(eps, 3) / l2) / pow(chi, 3));
  if (method->wait < 0)
    method->wait = (int64_t)fmin(wait, 1e15);
  if (method->accelerated)
    method->momentum = given_or(method->momentum, 1 - 1 / (4 * sqrt(kappa)));
}

static ol_status start_plain(ol_run *run, void *self, ol_error *err) {
  perturbed *method = self;
  if (!isnan(method->L2) && isnan(method->L1))
    return ol_fail(err, OL_INVALID, "the paper's constants need 'L1' as well as 'L2'");
  double fixed = isnan(method->L1) ? 0 : (method->accelerated ? 0.25 : 1) / method->L1;
  ol_gradient_step_start(run, &method->rule, fixed);
  method->accuracy = run->settings.tol > 0 ? run->settings.tol : ACCURACY;
  method->threshold_is_final = !isnan(method->grad_threshold) && isnan(run->settings.tol);
  if (!isnan(method->L2))
    apply_theory(run, method);
  static const ol_unused_option unused[] = {{"gap", "it enters only with 'L1' and 'L2'"}, {0}};
  run->unused = isnan(method->L2) ? unused : NULL;
  if (method->wait < 0)
    method->wait = WAIT;
  method->seen.jumped_at = -INFINITY;
  ol_run_keep(run, "jumps", OL_FLOAT64, sizeof method->seen / sizeof(double), &method->seen);
  ol_run_state(run, "left", OL_FLOAT64, run->n, &method->left);
  ol_iterate_take(run, &method->jumped);
  return OL_OK;
}

static ol_status start_accelerated(ol_run *run, void *self, ol_error *err) {
  perturbed *method = self;
  method->accelerated = true;
  OL_TRY(start_plain(run, self, err));
  method->momentum = given_or(method->momentum, MOMENTUM);
  ol_run_state(run, "velocity", OL_FLOAT64, run->n, &method->velocity);
  ol_iterate_take(run, &method->ahead);
  return OL_OK;
}

static double jump_radius(const ol_run *run, const perturbed *method) {
  return given_or(method->radius, RADIUS_SHARE * ol_size_of_x(run));
}

static bool should_jump(const ol_run *run, const perturbed *method) {
  double practical = fmax(GRADIENT_SHARE * method->seen.steepest, run->settings.tol);
  return run->here.grad_norm <= given_or(method->grad_threshold, practical) &&
         (double)run->iteration - method->seen.jumped_at > (double)method->wait &&
         method->seen.settling == 0;
}

/* Points `from` at the end of the jump, unless the objective is not finite there. */
static ol_status jump(ol_run *run, perturbed *method, const ol_iterate **from, ol_error *err) {
  int64_t n = run->n;
  ol_iterate *jumped = &method->jumped;
  ol_copy(n, run->here.x, method->left);
  method->seen.left_value = run->here.f;
  method->seen.jumped_at = (double)run->iteration;
  double length = jump_radius(run, method) * pow(ol_rng_uniform(run->rng), 1 / (double)n);
  ol_draw_on_sphere(run, length, jumped->x);
  ol_axpy(n, 1, run->here.x, jumped->x);
  ol_project(run->prox, jumped->x, NULL);
  jumped->evaluated = false;
  OL_TRY(ol_run_evaluate(run, jumped, err));
  if (ol_iterate_is_finite(n, jumped))
    *from = jumped;
  return OL_OK;
}

static bool jump_was_in_vain(const ol_run *run, const perturbed *method) {
  if ((double)run->iteration - method->seen.jumped_at != fmax((double)method->wait, 1))
    return false;
  double practical = 16 * run->problem->epsilon * fabs(run->here.f);
  if (isnan(method->min_decrease))
    practical += GRADIENT_SHARE * method->seen.steepest * jump_radius(run, method);
  return method->seen.left_value - run->here.f < given_or(method->min_decrease, practical);
}

/* The papers' test may stop at a saddle by bad luck, so the curvature has the last word. */
static ol_status settle(ol_run *run, perturbed *method, bool *settled, ol_error *err) {
  bool saddle;
  OL_TRY(ol_is_strict_saddle(run, &saddle, err));
  *settled = !saddle;
  if (saddle)
    return OL_OK;
  method->seen.settling = 1;
  method->seen.jumped_at = -INFINITY;
  if (method->velocity)
    ol_fill(run->n, 0, method->velocity);
  ol_copy(run->n, method->left, run->trial.x);
  ol_run_advance(run, false);
  return OL_OK;
}

/* Between x and the point ahead the objective is too concave for momentum: follow that instead. */
static ol_status exploit(ol_run *run, perturbed *method, const ol_iterate *from, double reach,
                         ol_error *err) {
  int64_t n = run->n;
  double speed = ol_norm(n, method->velocity), best = 0, lowest = INFINITY;
  for (int side = -1; side <= 1 && speed < reach; side += 2) {
    double f, length = side * reach / speed;
    ol_combine(n, 1, from->x, length, method->velocity, run->trial.x);
    OL_TRY(ol_run_value(run, run->trial.x, &f, err));
    if (f < lowest) {
      lowest = f;
      best = length;
    }
  }
  ol_combine(n, 1, from->x, best, method->velocity, run->trial.x);
  run->trial.evaluated = false;
  ol_fill(n, 0, method->velocity);
  return OL_OK;
}

static ol_status accelerated_step(ol_run *run, perturbed *method, const ol_iterate *from,
                                  ol_error *err) {
  int64_t n = run->n;
  ol_iterate *ahead = &method->ahead;
  double lead = method->momentum * ol_norm(n, method->velocity);
  ol_combine(n, 1, from->x, method->momentum, method->velocity, ahead->x);
  ahead->evaluated = false;
  if (lead > 0)
    OL_TRY(ol_run_evaluate(run, ahead, err));
  bool usable = lead > 0 && ol_iterate_is_finite(n, ahead);
  OL_TRY(ol_gradient_step_take(run, &method->rule, usable ? ahead : from, err));

  if (usable && method->rule.length > 0) {
    double gamma = pow(1 - method->momentum, 2) / method->rule.length;
    double tangent = ahead->f - method->momentum * ol_dot(n, ahead->g, method->velocity);
    double rounding = 16 * run->problem->epsilon * fabs(from->f);
    /* The gradients confirm it, since values that have cancelled would raise false alarms. */
    bool concave = ol_dot(n, ahead->g, method->velocity) < ol_dot(n, from->g, method->velocity) ||
                   lead > sqrt(run->problem->epsilon) * ol_size_of_x(run);
    if (concave && from->f + rounding <= tangent - gamma / 2 * lead * lead)
      return exploit(run, method, from,
                     given_or(gamma / (4 * method->L2), 10 * jump_radius(run, method)), err);
  }
  ol_subtract(n, run->trial.x, from->x, method->velocity);
  return OL_OK;
}

static ol_status give_up(ol_run *run, perturbed *method, ol_error *err) {
  bool refused;
  OL_TRY(ol_run_give_up(run, "the gradient step no longer moves x", err));
  OL_TRY(ol_refuse_saddle(run, &refused, err));
  method->seen.settling = !refused;
  return OL_OK;
}

static ol_status step(ol_run *run, void *self, ol_error *err) {
  perturbed *method = self;
  method->seen.steepest = fmax(method->seen.steepest, run->here.grad_norm);
  bool settled = false;
  if (jump_was_in_vain(run, method))
    OL_TRY(settle(run, method, &settled, err));
  if (settled)
    return OL_OK;

  const ol_iterate *from = &run->here;
  if (should_jump(run, method))
    OL_TRY(jump(run, method, &from, err));
  if (method->accelerated)
    OL_TRY(accelerated_step(run, method, from, err));
  else
    OL_TRY(ol_gradient_step_take(run, &method->rule, from, err));
  bool still = method->seen.settling != 0 && ol_distance(run->n, run->trial.x, run->here.x) == 0 &&
               !method->accelerated;
  if (still && run->settings.tol != 0)
    return give_up(run, method, err);
  ol_run_advance(run, run->trial.evaluated);
  return OL_OK;
}

static ol_status test(ol_run *run, void *self, ol_error *err) {
  perturbed *method = self;
  if (method->seen.settling == 0)
    return OL_OK;
  if (method->threshold_is_final)
    ol_run_finish(run, OL_CONVERGED, "no_escape",
                  "the gradient's norm %.3g is within grad_threshold, and a jump led nowhere lower",
                  run->here.grad_norm);
  else
    OL_TRY(ol_run_test_gradient(run, err));
  bool refused;
  OL_TRY(ol_refuse_saddle(run, &refused, err));
  method->seen.settling = !refused;
  return OL_OK;
}

const ol_method ol_method_perturbed_gd = {
    .name = "perturbed_gd",
    .flags = OL_TAKES_SET | OL_FIXED_STEP,
    .options = plain_options,
    .size = sizeof(perturbed),
    .max_iter = 1000000,
    .start = start_plain,
    .step = step,
    .test = test,
};

const ol_method ol_method_perturbed_agd = {
    .name = "perturbed_agd",
    .flags = OL_FIXED_STEP,
    .options = accelerated_options,
    .size = sizeof(perturbed),
    .max_iter = 1000000,
    .start = start_accelerated,
    .step = step,
    .test = test,
};
