#include "curvature/spectrum.h"

#include "kernels/vector.h"
#include "linalg/lanczos.h"

#include <math.h>
#include <stdlib.h>

/* Up to this size, all the eigenvalues cost less than an estimate. */
enum { EXACT_LIMIT = 200 };

typedef struct {
  double node, weight;
} sample;

static int by_node(const void *a, const void *b) {
  double left = ((const sample *)a)->node, right = ((const sample *)b)->node;
  return (left > right) - (left < right);
}

/* Gauss quadrature for the spectrum as a vector of random signs sees it. */
static ol_status integrate(ol_lanczos *lanczos, ol_rng *rng, double *signs, ol_error *err) {
  ol_rng_fill_uniform(rng, lanczos->matrix.size, signs);
  for (int64_t i = 0; i < lanczos->matrix.size; i++)
    signs[i] = copysign(1, signs[i] - 0.5);
  ol_lanczos_offer(lanczos, signs);
  while (lanczos->has_next && lanczos->count < lanczos->capacity)
    OL_TRY(ol_lanczos_step(lanczos, err));
  return ol_lanczos_ritz(lanczos, err);
}

static ol_status sample_spectrum(ol_site *site, const ol_density_options *options,
                                 ol_lanczos *lanczos, ol_density *out, ol_error *err) {
  int64_t n = site->size, probes = options->probes;
  OL_TRY(ol_lanczos_init(lanczos, n, options->steps, err));
  sample *samples = ol_pool_take(&site->memory, probes, (size_t)lanczos->capacity * sizeof(sample));
  double *signs = ol_pool_doubles(&site->memory, n),
         *traces = ol_pool_doubles(&site->memory, probes);
  OL_TRY(ol_pool_check(&site->memory, err));
  ol_site_hessian binding = {site, 1, 0};
  ol_operator hessian = ol_site_operator(&binding);
  ol_rng rng = ol_rng_split(&site->rng, (uint64_t)options->seed);
  for (int64_t probe = 0; probe < probes; probe++) {
    ol_lanczos_reset(lanczos, &hessian);
    OL_TRY(integrate(lanczos, &rng, signs, err));
    for (int64_t i = 0; i < lanczos->count; i++) {
      double first = lanczos->coordinates[i * lanczos->count];
      samples[out->count++] = (sample){lanczos->values[i], first * first / (double)probes};
    }
    traces[probe] = (double)n * lanczos->projection[0];
    out->trace += traces[probe] / (double)probes;
  }
  for (int64_t probe = 0; probe < probes; probe++)
    traces[probe] -= out->trace;
  out->trace_error = ol_norm(probes, traces) / sqrt((double)probes * (double)(probes - 1));

  qsort(samples, (size_t)out->count, sizeof *samples, by_node);
  out->nodes = ol_pool_doubles(&site->memory, out->count);
  out->weights = ol_pool_doubles(&site->memory, out->count);
  OL_TRY(ol_pool_check(&site->memory, err));
  for (int64_t i = 0; i < out->count; i++) {
    out->nodes[i] = samples[i].node;
    out->weights[i] = samples[i].weight;
  }
  return OL_OK;
}

static ol_status weigh_eigenvalues(ol_site *site, ol_density *out, ol_error *err) {
  ol_spectrum all;
  OL_TRY(ol_compute_spectrum(site, &(ol_spectrum_options){.k = -1}, &all, err));
  double *weights = ol_pool_doubles(&site->memory, all.count);
  OL_TRY(ol_pool_check(&site->memory, err));
  ol_fill(all.count, 1 / (double)all.count, weights);
  *out = (ol_density){all.count, all.values, weights, ol_sum(all.count, all.values), 0};
  return OL_OK;
}

ol_status ol_spectral_density(ol_site *site, const ol_density_options *options, ol_density *out,
                              ol_error *err) {
  *out = (ol_density){0};
  int64_t n = site->size;
  if (n == 0)
    return ol_fail(err, OL_INVALID, "no variable is free to move, so there is no spectrum");
  if (options->probes < 0 && options->steps < 0 && n <= EXACT_LIMIT)
    return weigh_eigenvalues(site, out, err);
  /* A long vector averages over many eigenvalues by itself, so it needs fewer repeats. */
  ol_density_options chosen = *options;
  if (chosen.probes < 0)
    chosen.probes = ol_min(ol_max(200000 / n, 4), 64);
  if (chosen.steps < 0)
    chosen.steps = n > 400000 ? 32 : 64;
  ol_lanczos lanczos = {0};
  ol_status status = sample_spectrum(site, &chosen, &lanczos, out, err);
  ol_lanczos_free(&lanczos);
  return status;
}
