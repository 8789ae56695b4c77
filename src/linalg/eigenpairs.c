/* One start vector reaches one copy of each eigenvalue. So after the wanted pairs have converged,
 * new starts look beside them for copies, until one finds nothing lower.
 *
 * To show that nothing lies below a level, the search carries a phantom: the coordinate that each
 * basis vector would have on an eigenvector at that level, had the start been given a typical share
 * of one. The basis is orthonormal, so once the phantom outgrows 1 by far, no such eigenvector
 * exists. Lower eigenvalues would have grown faster still. */
#include "linalg/eigenpairs.h"

#include "kernels/vector.h"
#include "linalg/conjugate.h"

#include <math.h>

/* The steps that a start gets before small residuals are believed. */
enum { LEAST_STEPS = 12 };
/* The steps after which a search against a floor turns to conjugate gradients, if it may take
 * several times as many. */
enum { LONG_SEARCH = 400 };
static const double PHANTOM_LIMIT = 1e4;

typedef struct {
  ol_lanczos *lanczos;
  const ol_eigen_request *request;
  ol_eigen_outcome *outcome;
  int64_t last_product;
  int64_t wanted;
  int64_t steps; /* since the last start */
  bool watching; /* whether the phantom is carried */
  double level;
  int64_t below; /* the pairs that are known to lie at or below the level */
  double *phantom, *turned;
  bool clear; /* nothing more lies at or below the level */
} hunt;

int64_t ol_eigen_capacity(int64_t size, int64_t count) {
  return ol_min(size, 2 * count + (size > 400000 ? 22 : 46));
}

static bool start(hunt *h) {
  ol_lanczos *lanczos = h->lanczos;
  if (!ol_lanczos_offer(lanczos, NULL))
    return false;
  ol_fill(lanczos->count, 0, h->phantom);
  h->phantom[lanczos->count] = 1 / sqrt((double)lanczos->matrix.size);
  h->steps = 0;
  return true;
}

/* The recurrence that gave the next vector, applied to the phantom. */
static void advance_phantom(hunt *h) {
  const ol_lanczos *lanczos = h->lanczos;
  int64_t count = lanczos->count;
  double left = h->level * h->phantom[count - 1] - ol_dot(count, lanczos->column, h->phantom);
  double next = left / fmax(lanczos->beta, ol_lanczos_noise(lanczos));
  h->phantom[count] = next;
  if (!isfinite(next) || fabs(next) > 1e100)
    h->phantom[count] = 1e100;
}

static bool phantom_is_large(const hunt *h) {
  return h->watching && ol_norm(h->lanczos->count + 1, h->phantom) > PHANTOM_LIMIT;
}

static void shrink(hunt *h, int64_t kept) {
  ol_lanczos *lanczos = h->lanczos;
  int64_t count = lanczos->count;
  for (int64_t i = 0; i < kept; i++)
    h->turned[i] = ol_dot(count, lanczos->coordinates + i * count, h->phantom);
  h->phantom[kept] = h->phantom[count];
  ol_copy(kept, h->turned, h->phantom);
  ol_lanczos_restart(lanczos, kept, lanczos->coordinates);
}

static bool has_converged(const hunt *h) {
  const ol_lanczos *lanczos = h->lanczos;
  const ol_eigen_request *request = h->request;
  if (lanczos->count < h->wanted || (h->steps < LEAST_STEPS && lanczos->has_next))
    return false;
  /* Later starts mix the pairs a little, so several pairs keep a margin. */
  double tolerance = request->count > 1 ? request->tolerance / 2 : request->tolerance;
  double noise = ol_lanczos_noise(lanczos);
  if (request->has_floor && lanczos->values[0] > request->floor + noise)
    return !lanczos->has_next;
  for (int64_t i = 0; i < h->wanted; i++)
    if (ol_lanczos_residual(lanczos, i) > fmax(tolerance * fabs(lanczos->values[i]), noise))
      return false;
  return true;
}

/* Ritz values cost count^3, which short vectors cannot afford at every step. */
static bool should_look(const hunt *h) {
  const ol_lanczos *lanczos = h->lanczos;
  int64_t count = lanczos->count, every = 1 + 8 * count * count / lanczos->matrix.size;
  return count == lanczos->capacity || !lanczos->has_next || lanczos->products >= h->last_product ||
         h->steps % ol_min(every, LEAST_STEPS) == 0;
}

static bool is_long_search(const hunt *h) {
  return h->watching && h->wanted == 1 && h->steps >= LONG_SEARCH &&
         h->last_product - h->lanczos->products >= 4 * h->steps;
}

/* Conjugate gradients from a new start make the phantom's test at a fraction of its cost. Either
 * way, they leave a vector that is rich in the lowest eigenvectors, to go on from. */
static ol_status test_level(hunt *h, ol_error *err) {
  ol_lanczos *lanczos = h->lanczos;
  lanczos->count = 0;
  start(h);
  ol_conjugate_request request = {.shift = -h->level,
                                  .reduction = h->phantom[0] / PHANTOM_LIMIT,
                                  .longest = INFINITY,
                                  .max_products = h->last_product - lanczos->products};
  h->watching = false;
  return ol_conjugate_gradients(lanczos, &request, &h->clear, err);
}

/* Runs until the wanted pairs converge, the level is cleared or the products run out. */
static ol_status pursue(hunt *h, ol_error *err) {
  ol_lanczos *lanczos = h->lanczos;
  ol_eigen_outcome *outcome = h->outcome;
  for (;;) {
    if (lanczos->has_next || start(h)) {
      OL_TRY(ol_lanczos_step(lanczos, err));
      h->steps++;
      if (h->watching)
        advance_phantom(h);
    }
    if (!should_look(h) && !phantom_is_large(h))
      continue;
    OL_TRY(ol_lanczos_ritz(lanczos, err));
    outcome->highest = fmax(outcome->highest, lanczos->values[lanczos->count - 1]);
    if (lanczos->count > h->below && lanczos->values[h->below] <= h->level)
      h->watching = false;
    h->clear = h->clear || phantom_is_large(h) || (h->watching && !lanczos->has_next);
    outcome->settled = h->clear || has_converged(h) || lanczos->count == lanczos->matrix.size;
    if (outcome->settled || lanczos->products >= h->last_product)
      return OL_OK;
    if (is_long_search(h))
      OL_TRY(test_level(h, err));
    else if (lanczos->count == lanczos->capacity)
      shrink(h, h->wanted + (lanczos->capacity - h->wanted) * 2 / 5);
  }
}

static double sum_of_values(const ol_lanczos *lanczos, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; i++)
    sum += lanczos->values[i];
  return sum;
}

static ol_status find_copies(hunt *h, ol_error *err) {
  ol_lanczos *lanczos = h->lanczos;
  int64_t count = h->request->count;
  while (h->outcome->settled && lanczos->count < lanczos->matrix.size) {
    double before = sum_of_values(lanczos, count);
    h->level = lanczos->values[count - 1];
    double slack = fmax(h->request->tolerance * fabs(h->level), ol_lanczos_noise(lanczos));
    /* Pairs within the tolerance of the last one are as good as copies of it. */
    if (h->level - lanczos->values[0] <= slack)
      break;
    h->level -= slack;
    for (h->below = 0; lanczos->values[h->below] <= h->level;)
      h->below++;
    shrink(h, count);
    lanczos->has_next = false;
    h->wanted = count + 1;
    h->watching = true;
    h->clear = false;
    OL_TRY(pursue(h, err));
    if (before - sum_of_values(lanczos, count) <= slack)
      break;
  }
  return OL_OK;
}

ol_status ol_lowest_eigenpairs(ol_lanczos *lanczos, const ol_eigen_request *request,
                               ol_eigen_outcome *outcome, ol_error *err) {
  *outcome = (ol_eigen_outcome){.highest = -INFINITY};
  hunt h = {.lanczos = lanczos,
            .request = request,
            .outcome = outcome,
            .last_product = lanczos->products + ol_min(request->max_products, INT64_MAX / 2),
            .wanted = request->count,
            .steps = lanczos->count ? LEAST_STEPS : 0,
            .watching = request->has_floor && lanczos->count == 0,
            .level = request->floor,
            .phantom = lanczos->spare,
            .turned = lanczos->spare + lanczos->capacity + 1};
  OL_TRY(pursue(&h, err));
  outcome->above_floor = h.clear;
  for (int64_t i = 0; i < ol_min(request->count, lanczos->count); i++)
    outcome->residual = fmax(outcome->residual, ol_lanczos_residual(lanczos, i));
  OL_TRY(find_copies(&h, err));
  /* The pairs become the first vectors; a few more stay, for a search that goes on from here. */
  shrink(&h, ol_min(request->count + 3,
                    ol_min(lanczos->count, ol_max(lanczos->capacity - 1, request->count))));
  return OL_OK;
}
