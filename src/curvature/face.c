#include "curvature/face.h"

#include "kernels/vector.h"

#include <math.h>

typedef struct {
  ol_face *face;
  const ol_prox *prox;
  const double *x, *g;
  double *force; /* on each variable at a bound or a kink: positive if it holds the variable */
  double slack;  /* how far off a constraint rounding may leave a point, relative to its size */
  double *normal;
} reading;

static ol_status outside(ol_error *err) {
  return ol_fail(err, OL_INVALID, "the point is not in the set: project it with set:project(x)");
}

static void touch(reading *r, int64_t i, bool rises, double force) {
  r->face->freedom[i] = rises ? OL_ONLY_RISES : OL_ONLY_FALLS;
  r->force[i] = force;
}

static ol_status read_box(reading *r, const double *g, ol_error *err) {
  const ol_prox *box = ol_prox_box(r->prox);
  for (int64_t i = 0; box && i < box->size; i++) {
    double slack = r->slack * r->slack * fabs(r->x[i]);
    double above_low = r->x[i] - box->low[i], below_high = box->high[i] - r->x[i];
    if (fmin(above_low, below_high) < -r->slack * fabs(r->x[i]))
      return outside(err);
    if (above_low <= slack && below_high <= slack)
      r->face->freedom[i] = OL_HELD;
    else if (above_low <= slack || below_high <= slack)
      touch(r, i, above_low <= slack, above_low <= slack ? g[i] : -g[i]);
  }
  return OL_OK;
}

/* Sets the slope of weight |x_i|, on the side that the variable is on or would leave to. */
static double read_kink(reading *r, int64_t i, double weight) {
  if (r->x[i] == 0 && weight > 0)
    touch(r, i, r->g[i] <= 0, weight - fabs(r->g[i]));
  return ol_prox_side(r->prox, i, r->x[i], r->g[i]);
}

static void read_groups(reading *r) {
  const ol_prox *prox = r->prox;
  double *of_x = r->face->squares, *of_g = of_x + prox->group_count;
  for (int64_t i = 0; i < prox->size; i++)
    if (prox->group[i] >= 0) {
      of_x[prox->group[i]] += r->x[i] * r->x[i];
      of_g[prox->group[i]] += r->g[i] * r->g[i];
    }
  for (int64_t i = 0; i < prox->size; i++) {
    int64_t group = prox->group[i];
    if (group < 0 || of_x[group] > 0 || prox->weights[group] == 0)
      continue;
    double pull = sqrt(of_g[group]);
    touch(r, i, r->g[i] <= 0, prox->weights[group] - pull);
    r->face->slope[i] = pull > 0 ? -prox->weights[group] * r->g[i] / pull : 0;
  }
}

static ol_status read_round_set(reading *r, ol_error *err) {
  const ol_prox *prox = r->prox;
  for (int64_t i = 0; i < prox->size; i++)
    r->normal[i] = r->x[i] - (prox->center ? prox->center[i] : 0);
  double distance = ol_norm(prox->size, r->normal);
  double slack = r->slack * (prox->radius + r->slack * ol_norm(prox->size, r->x));
  bool sphere = prox->form == OL_SET_SPHERE, inside = distance < prox->radius - slack;
  if (distance > prox->radius + 100 * slack || (sphere && distance < prox->radius - 100 * slack))
    return outside(err);
  if (prox->radius == 0) {
    for (int64_t i = 0; i < prox->size; i++)
      r->face->freedom[i] = OL_HELD;
  } else if (sphere || (!inside && ol_dot(prox->size, r->normal, r->g) < 0)) {
    r->face->normal = r->normal;
    r->face->bend = 1 / distance;
    r->face->can_rise = !sphere;
  }
  return OL_OK;
}

/* The simplex and the L1 ball: a plane through the entries that are not zero. */
static ol_status read_flat_set(reading *r, ol_error *err) {
  const ol_prox *prox = r->prox;
  bool simplex = prox->form == OL_SET_SIMPLEX;
  double radius = prox->radius, sum = 0, least = 0, push = 0;
  for (int64_t i = 0; i < prox->size; i++) {
    sum += fabs(r->x[i]);
    least = fmin(least, r->x[i]);
    push -= r->x[i] * r->g[i];
  }
  double slack = r->slack * radius;
  if (sum > radius + 100 * slack || (simplex && (least < -slack || sum < radius - 100 * slack)))
    return outside(err);
  if (!simplex && radius > 0 && (sum < radius - slack || push <= 0))
    return OL_OK;
  double multiplier = radius > 0 ? push / sum : INFINITY;
  for (int64_t i = 0; i < prox->size; i++) {
    r->normal[i] = simplex ? 1 : read_kink(r, i, multiplier);
    if (simplex && r->x[i] <= 0)
      touch(r, i, true, r->g[i] + multiplier);
  }
  r->face->normal = radius > 0 ? r->normal : NULL;
  r->face->can_rise = !simplex;
  return OL_OK;
}

/* A force that is no larger than the gradient left in the free variables may be no force at all,
 * and must not hide the curvature behind it. */
static void hold_variables(reading *r, int64_t n, const double *total) {
  ol_face *face = r->face;
  double along = 0, square = 0, left = 0;
  for (int64_t i = 0; face->normal && i < n; i++)
    if (face->freedom[i] == OL_FREE) {
      along += face->normal[i] * total[i];
      square += face->normal[i] * face->normal[i];
    }
  for (int64_t i = 0; i < n; i++)
    if (face->freedom[i] == OL_FREE)
      left = fmax(left, fabs(total[i] - (square > 0 ? along / square * face->normal[i] : 0)));
  for (int64_t i = 0; i < n; i++) {
    double noise = 16 * r->slack * r->slack * fabs(r->g[i]);
    if (r->force[i] > left + noise) {
      face->freedom[i] = OL_HELD;
      face->can_rise = true;
    } else if (r->force[i] > 0 && !face->normal) {
      /* The bound still bears that force, so it is no part of the gradient. */
      face->slope[i] -= total[i];
    }
    if (face->normal && face->freedom[i] == OL_HELD)
      face->normal[i] = 0;
  }
}

ol_status ol_face_at(const ol_prox *prox, int64_t n, const double *x, const double *g,
                     double epsilon, ol_pool *pool, ol_face *face, ol_error *err) {
  *face = (ol_face){.prox = prox,
                    .freedom = ol_pool_take(pool, n, sizeof(ol_freedom)),
                    .slope = ol_pool_doubles(pool, n),
                    .squares = ol_pool_doubles(pool, 2 * prox->group_count)};
  reading r = {face, prox, x, g, ol_pool_doubles(pool, n), sqrt(epsilon), ol_pool_doubles(pool, n)};
  double *total = ol_pool_doubles(pool, n);
  OL_TRY(ol_pool_check(pool, err));
  switch (prox->form) {
  case OL_PROX_L1:
    for (int64_t i = 0; i < prox->size; i++)
      face->slope[i] = prox->weights[i] * read_kink(&r, i, prox->weights[i]);
    break;
  case OL_PROX_GROUP_L2:
    read_groups(&r);
    break;
  case OL_PROX_PAIR:
  case OL_PROX_CUSTOM:
    return ol_fail(err, OL_INVALID, "the curvature of a custom penalty is not known");
  case OL_SET_BOX:
    break;
  case OL_SET_BALL:
  case OL_SET_SPHERE:
    OL_TRY(read_round_set(&r, err));
    break;
  case OL_SET_L1_BALL:
  case OL_SET_SIMPLEX:
    OL_TRY(read_flat_set(&r, err));
    break;
  }
  ol_copy(n, g, total);
  ol_face_add_penalty(face, x, NULL, total);
  OL_TRY(read_box(&r, total, err));
  hold_variables(&r, n, total);
  if (face->normal)
    ol_scale(n, 1 / ol_norm(n, face->normal), face->normal, face->normal);
  return OL_OK;
}

static void add_group_penalty(const ol_face *face, const double *x, const double *v, double *out) {
  const ol_prox *prox = face->prox;
  double *square = face->squares, *along = square + prox->group_count;
  ol_fill(2 * prox->group_count, 0, square);
  for (int64_t i = 0; i < prox->size; i++)
    if (prox->group[i] >= 0 && face->freedom[i] == OL_FREE) {
      square[prox->group[i]] += x[i] * x[i];
      along[prox->group[i]] += v ? x[i] * v[i] : 0;
    }
  for (int64_t i = 0; i < prox->size; i++) {
    int64_t group = prox->group[i];
    if (group >= 0 && square[group] > 0)
      out[i] += prox->weights[group] / sqrt(square[group]) *
                (v ? v[i] - x[i] * along[group] / square[group] : x[i]);
  }
}

void ol_face_add_penalty(const ol_face *face, const double *x, const double *v, double *out) {
  const ol_prox *prox = face->prox;
  if (!v)
    ol_axpy((prox->box ? prox->box : prox)->size, 1, face->slope, out);
  if (prox->form == OL_PROX_L1 && prox->ridge != 0)
    ol_axpy(prox->size, prox->ridge, v ? v : x, out);
  if (prox->form == OL_PROX_GROUP_L2)
    add_group_penalty(face, x, v, out);
}
