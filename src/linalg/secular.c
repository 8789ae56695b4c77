/* Write A = H + lambda I and s = -A^-1 g. Newton's method on 1/|s| gives lower bounds on the right
 * lambda, and so does inverse iteration, which finds the pole where A turns singular. The search
 * ends once a move of s along a soft direction of A reaches the boundary and leaves a residual no
 * larger than rounding. That one rule covers the easy, the hard and the nearly hard case.
 *
 * Units are chosen so that |H| <= 1 and the step's length must be 1, or lambda for a cubic model.
 */
#include "linalg/secular.h"

#include "kernels/rng.h"
#include "kernels/vector.h"

#include <float.h>
#include <math.h>

enum { MAX_FACTORIZATIONS = 200, INVERSE_ITERATIONS = 3 };
static const double ROUNDING = 8 * DBL_EPSILON;

/* A unit vector z from inverse iteration, with |A z| and z'Az. */
typedef struct {
  double *z;
  double image, curvature;
} direction;

typedef struct {
  ol_shifted_system *system;
  int64_t n;
  bool cubic;
  double scale; /* of H */
  const double *g;
  double *s, *before;
  double lambda, norm;
  double low, high; /* bracket the right lambda */
  double caution;   /* how far above `low`, as a share of the bracket, the next guess goes */
  direction drift;  /* how s moves with lambda */
  direction softest;
  bool seeded, hard_case;
} search;

static double length_wanted(const search *at) { return at->cubic ? at->lambda : 1; }

static void divide(int64_t n, double *v, double by) {
  for (int64_t i = 0; i < n; i++)
    v[i] /= by;
}

/* The size below which A's curvature along v / norm is lost in rounding. It follows the entries
 * that v touches, so that a badly scaled H keeps its small eigenvalues. */
static double grain(const search *at, const double *v, double norm) {
  double sum = at->lambda + at->scale * at->system->blur;
  for (int64_t i = 0; i < at->n; i++)
    sum += (v[i] / norm) * (v[i] / norm) * (at->scale * fabs(at->system->diagonal[i]));
  return ROUNDING * sum;
}

/* Replaces the unit vector z by A^-1 z, normalized. False on overflow. */
static bool iterate(const search *at, direction *d) {
  ol_copy(at->n, d->z, at->before);
  at->system->solve(at->system, d->z);
  double growth = ol_norm(at->n, d->z);
  if (!isfinite(growth) || growth == 0)
    return false;
  divide(at->n, d->z, growth);
  d->image = 1 / growth;
  d->curvature = ol_dot(at->n, d->z, at->before) / growth;
  return true;
}

static bool find_softest(search *at) {
  if (!at->seeded) {
    ol_rng rng = ol_rng_seeded(0);
    ol_rng_fill_normal(&rng, at->n, at->softest.z);
    divide(at->n, at->softest.z, ol_norm(at->n, at->softest.z));
  }
  at->seeded = true;
  for (int i = 0; i < INVERSE_ITERATIONS && at->seeded; i++)
    at->seeded = iterate(at, &at->softest);
  return at->seeded;
}

/* Sets s and its drift for the present lambda. False if A is not safely positive definite. */
static bool evaluate(search *at) {
  if (!at->system->factor(at->system, at->scale, at->lambda))
    return false;
  ol_scale(at->n, -1, at->g, at->s);
  at->system->solve(at->system, at->s);
  at->norm = ol_norm(at->n, at->s);
  if (at->norm == 0 || !isfinite(at->norm))
    return at->norm == 0;
  ol_copy(at->n, at->s, at->drift.z);
  divide(at->n, at->drift.z, at->norm);
  return iterate(at, &at->drift);
}

/* The least t for which s + t z has the length wanted, as a share of it; NaN if there is none. */
static double distance_to_boundary(const search *at, const direction *d) {
  double length = length_wanted(at), ratio = at->norm / length;
  double along = ol_dot(at->n, at->s, d->z) / length, room = (1 - ratio) * (1 + ratio);
  return room == 0 ? 0 : room / (along + copysign(sqrt(along * along + room), along));
}

static bool finish_along(search *at, const direction *d, bool forced) {
  double share = distance_to_boundary(at, d);
  if (!(fabs(share) <= 1) || (!forced && fabs(share) * d->image > grain(at, d->z, 1)))
    return false;
  ol_axpy(at->n, share * length_wanted(at), d->z, at->s);
  at->hard_case = fabs(share) > 1e-3;
  return true;
}

/* H is singular and semidefinite, as far as rounding can tell, and g lies in its range. */
static bool lambda_is_negligible(const search *at) {
  if (at->cubic && at->norm > 0)
    return false;
  double lost = grain(at, at->softest.z, 1);
  return at->lambda <= lost || (fabs(at->lambda - at->softest.curvature) <= lost &&
                                (at->norm == 0 || at->lambda <= DBL_EPSILON * at->drift.image));
}

/* Where the tangent of 1/|s| meets 1/length; never above the root, since 1/|s| is concave. */
static double newton_guess(const search *at) {
  if (at->norm == 0)
    return 0;
  double span = at->drift.image * (at->drift.image / at->drift.curvature);
  double excess = at->norm - length_wanted(at);
  if (!at->cubic)
    return at->lambda + excess * span;
  double b = at->lambda + span, root = hypot(at->lambda - span, 2 * sqrt(span) * sqrt(at->norm));
  return at->lambda + 2 * excess * (span / (b + root));
}

static double guess_above_low(const search *at, double least) {
  double width = at->high - at->low;
  return at->low + fmin(fmax(at->caution * width, least), width / 2);
}

/* Each of these three moves the bracket and gives the next lambda to try. */
static double after_failure(search *at) {
  at->low = at->lambda;
  at->caution = fmin(2 * sqrt(at->caution), 0.25);
  return guess_above_low(at, 0);
}

static double after_long_step(search *at) {
  at->low = at->lambda;
  return fmin(fmax(newton_guess(at), at->lambda * (1 + 2 * DBL_EPSILON)), at->high);
}

static double after_short_step(search *at) {
  double lost = grain(at, at->softest.z, 1), newton = newton_guess(at);
  at->high = at->lambda;
  at->low = fmax(at->low, fmin(at->lambda - at->softest.curvature, at->high));
  double guess = guess_above_low(at, lost / 4);
  at->caution = fmax(at->caution * at->caution, 1e-8);
  return newton > guess && newton < at->high ? newton : guess;
}

static bool finish_short_step(search *at) {
  if (lambda_is_negligible(at)) {
    at->lambda = 0;
    return true;
  }
  return finish_along(at, &at->softest, false);
}

static void find_lambda(search *at) {
  for (int count = 0; count < MAX_FACTORIZATIONS; count++) {
    double next;
    bool solved = evaluate(at), fits = solved && at->norm <= length_wanted(at);
    if (fits && at->lambda == 0)
      return;
    if (solved && at->norm > 0 && finish_along(at, &at->drift, false))
      return;
    if (fits && find_softest(at)) {
      if (finish_short_step(at))
        return;
      next = after_short_step(at);
    } else {
      next = solved && !fits ? after_long_step(at) : after_failure(at);
    }
    if (next == at->lambda || at->high - at->low <= DBL_EPSILON * at->high)
      break;
    at->lambda = next;
  }
  /* Rounding has closed the bracket. Its upper end has a step that fits. */
  at->lambda = at->high;
  if (!evaluate(at))
    ol_fill(at->n, 0, at->s);
  else if (at->norm > length_wanted(at))
    ol_scale(at->n, length_wanted(at) / at->norm, at->s, at->s);
  else if (find_softest(at) && !finish_short_step(at))
    finish_along(at, &at->softest, true);
}

void ol_solve_secular(ol_shifted_system *system, const double *g, ol_restraint restraint,
                      double *work, double *s, ol_step *step) {
  int64_t n = system->size;
  bool cubic = restraint.sigma > 0;
  double slope = ol_norm(n, g);
  double pull = cubic ? sqrt(restraint.sigma) * sqrt(slope) : slope / restraint.radius;
  double largest = fmin(fmax(system->norm, pull), DBL_MAX);
  *step = (ol_step){.converged = true};
  ol_fill(n, 0, s);
  if (largest == 0)
    return;
  double unit = ldexp(1, (int)fmax(ilogb(largest), DBL_MIN_EXP));
  double length = cubic ? fmin(unit / restraint.sigma, DBL_MAX) : restraint.radius;
  double share = fmin(pull, DBL_MAX) / unit;
  double *scaled = work + 3 * n;
  for (int64_t i = 0; i < n; i++)
    scaled[i] = slope == 0 ? 0 : g[i] / slope * share * (cubic ? share : 1);

  search at = {.system = system,
               .n = n,
               .cubic = cubic,
               .scale = 1 / unit,
               .g = scaled,
               .s = s,
               .before = work,
               .drift.z = work + n,
               .softest.z = work + 2 * n,
               .high = 1.01 * (fmin(system->norm, DBL_MAX) / unit + share),
               .caution = 0.05};
  for (int64_t i = 0; i < n; i++)
    at.low = fmax(at.low, -system->diagonal[i] / unit);
  at.lambda = at.low > 0 ? guess_above_low(&at, 0) : 0;
  find_lambda(&at);
  ol_scale(n, length, s, s);
  step->lambda = at.lambda * unit;
  step->hard_case = at.hard_case;
}

void ol_describe_step(int64_t n, const double *g, const double *s, ol_restraint restraint,
                      ol_step *step) {
  step->norm = ol_norm(n, s);
  /* Both terms are negative, so nothing cancels, as it would in g.s + s'Hs/2. */
  double share = restraint.sigma > 0 ? 1.0 / 6 : 0.5;
  step->value = fmin(ol_dot(n, g, s), 0) / 2 - share * step->lambda * step->norm * step->norm;
}
