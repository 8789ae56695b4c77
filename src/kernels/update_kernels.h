/* First-order updates, each one pass over memory. */
#pragma once

#include "kernels/dispatch.h"

typedef enum {
  OL_UPDATE_PLAIN,    /* u = g */
  OL_UPDATE_MOMENTUM, /* m = keep1 m + take1 g; u = mix_m m + mix_g g */
  OL_UPDATE_RMS,      /* v = keep2 v + take2 g^2; u = g / (sqrt(v) + eps) */
  OL_UPDATE_ADADELTA, /* v likewise; u = g sqrt(m + eps) / sqrt(v + eps); m is to u as v is to g */
  OL_UPDATE_ADAM,     /* m and v likewise; u = m / (sqrt(v) + eps) */
  OL_UPDATE_AMSGRAD,  /* the same with the running maximum of v */
  OL_UPDATE_COUNT
} ol_update_form;

static inline bool ol_update_has_m(ol_update_form form) {
  return form != OL_UPDATE_PLAIN && form != OL_UPDATE_RMS;
}
/* These are the adaptive forms. */
static inline bool ol_update_has_v(ol_update_form form) { return form >= OL_UPDATE_RMS; }

/* next = shrink x - lr u, after g += l2 x. */
typedef struct {
  void *m, *v, *v_max;
  double lr, shrink, l2;
  double keep1, take1, keep2, take2, mix_m, mix_g, eps;
} ol_update;

/* Arrays whose first entries go with entry `offset` of the state. `next` may be `x`. */
typedef struct {
  const void *x, *g;
  void *next;
  int64_t offset;
} ol_update_part;

typedef void ol_update_kernel(const ol_update *update, const ol_update_part *part, int64_t first,
                              int64_t last);

typedef struct {
  ol_update_kernel *apply[OL_UPDATE_COUNT];
  /* After an adaptive update: steps = lr gain u / g for a steady g, or lr where that is undefined.
   */
  void (*steps)(const ol_update *update, ol_update_form form, double gain, int64_t n,
                double *steps);
} ol_update_table;

OL_REAL_KERNELS(ol_update_table, ol_update_kernels)
