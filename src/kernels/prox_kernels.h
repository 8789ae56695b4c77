/* The passes over a point that penalties, sets and L-BFGS in a box are made of. */
#pragma once

#include "kernels/dispatch.h"

/* Each pass reads the fields that its description names. `out` may be one of its inputs. */
typedef struct {
  const double *x, *g, *direction;
  const double *x_before, *g_before;
  const double *low, *high, *weights;
  const double *steps; /* one for each entry; if NULL, `step` is that of all */
  double step, ridge, level, top, scale;
  bool sizes; /* a height is |x| - top, and not x - top */
  double *out;
} ol_prox_job;

typedef struct {
  double first, second; /* sums */
  double largest;
} ol_prox_totals;

typedef enum {
  OL_PASS_THRESHOLD,  /* out = the prox of weights |x| + ridge / 2 x^2 */
  OL_PASS_L1_MAPPING, /* out = its gradient mapping, from x and g */
  OL_PASS_L1_VALUE,   /* sums weights |x| */

  OL_PASS_CLAMP,       /* out = x, between low and high */
  OL_PASS_BOX_MAPPING, /* out = the box's gradient mapping, from x and g */
  OL_PASS_FREE_G,      /* out = g, but 0 where a bound blocks -g */
  OL_PASS_FREE_MOVE,   /* out = direction, but 0 where a bound blocks it or -g; sums out g */
  OL_PASS_BENDS, /* sums direction g where not blocked, and (x - x_before) g_before; the largest is
                  * 1 if some entry is blocked */
  OL_PASS_FREE_CHANGE, /* out = g_before, but g where x has stayed at a bound since x_before */

  OL_PASS_TOP,   /* the largest height, and their sum */
  OL_PASS_ABOVE, /* sums heights and steps, where the height is above level step */
  OL_PASS_CUT,   /* out = what is above level step, with x's sign under `sizes`; sums it */

  OL_PASS_SHRUNK_NORM, /* with u = scale x / (1 + level step): sums u^2, and its slope in -level / 2
                        */
  OL_PASS_SHRINK,      /* out = x / (1 + level step) */
  OL_PASS_COUNT
} ol_prox_pass;

typedef ol_prox_totals ol_prox_kernel(const ol_prox_job *job, int64_t first, int64_t last);

typedef struct {
  ol_prox_kernel *passes[OL_PASS_COUNT];
} ol_prox_table;

OL_FLOAT64_KERNELS(ol_prox_table, ol_prox_kernels)

/* Over entries 0 .. n - 1, on several threads if there are many. */
ol_prox_totals ol_run_prox_pass(ol_prox_pass pass, int64_t n, const ol_prox_job *job);
