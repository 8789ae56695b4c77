/* Eigenvalues of the Hessian at a site. Results live in the site's memory. */
#pragma once

#include "curvature/site.h"

typedef struct {
  int64_t k; /* -1 for all */
  int which; /* 0 for the smallest, 1 for the largest */
  double tol;
  bool vectors;
  bool matrix_free;     /* even where the size would allow the whole Hessian */
  int64_t max_products; /* -1 for a generous default */
} ol_spectrum_options;

typedef struct {
  int64_t count;
  double *values;    /* ascending */
  double *vectors;   /* one of the site's size in each row; NULL if not asked for */
  double *residuals; /* |H v - value v|; NULL if no vectors were computed */
} ol_spectrum;

/* A solve that does not converge is OL_NUMERIC. */
ol_status ol_compute_spectrum(ol_site *site, const ol_spectrum_options *options, ol_spectrum *out,
                              ol_error *err);

/* The share of the eigenvalues near each node, by stochastic Lanczos quadrature (Ubaru, Chen and
 * Saad, 2017). */
typedef struct {
  int64_t probes, steps; /* -1 for defaults that suit the size */
  int64_t seed;
} ol_density_options;

typedef struct {
  int64_t count;
  double *nodes, *weights;   /* ascending nodes; the weights sum to 1 */
  double trace, trace_error; /* the estimate and its standard error */
} ol_density;

ol_status ol_spectral_density(ol_site *site, const ol_density_options *options, ol_density *out,
                              ol_error *err);
