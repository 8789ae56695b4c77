#include "curvature/spectrum.h"

#include "bind/curvature/report.h"
#include "bind/module.h"
#include "linalg/dense.h"

#include <inttypes.h>

/* Sets `vectors`, with an eigenvector of the whole space in each column. */
static void report_vectors(lua_State *L, ol_site *site, const ol_spectrum *spectrum) {
  int64_t n = site->whole->size, count = spectrum->count;
  double *rows = spectrum->vectors;
  if (site->problem != site->whole) {
    ol_error err;
    rows = ol_pool_take_raw(&site->memory, count * n, sizeof(double));
    olb_check(L, ol_pool_check(&site->memory, &err), &err);
    for (int64_t i = 0; i < count; i++)
      ol_site_lift(site, spectrum->vectors + i * site->size, rows + i * n);
  }
  ol_tensor *vectors = olb_new_tensor(L, OL_FLOAT64, OL_MATRIX_SHAPE(n, count));
  ol_transpose(count, n, rows, ol_tensor_data(vectors));
  lua_setfield(L, -2, "vectors");
}

static int l_spectrum(lua_State *L) {
  static const char *const ends[] = {"smallest", "largest", NULL};
  static const ol_option rows[] = {OL_INTEGER(ol_spectrum_options, k, -1, OL_POSITIVE),
                                   OL_CHOICE(ol_spectrum_options, which, 0, ends),
                                   OL_REAL(ol_spectrum_options, tol, 1e-8, OL_BELOW_ONE),
                                   OL_BOOLEAN(ol_spectrum_options, vectors, true),
                                   OL_BOOLEAN(ol_spectrum_options, matrix_free, false),
                                   OL_INTEGER(ol_spectrum_options, max_products, -1, OL_POSITIVE),
                                   OL_OTHER("set"),
                                   OL_OTHER("prox"),
                                   {0}};
  ol_spectrum_options options;
  olb_subject subject = olb_check_subject(L, rows, &options);
  ol_site *site = olb_push_site(L, &subject);
  ol_spectrum spectrum;
  ol_error err;
  OLB_CHECK_LONG(L, ol_compute_spectrum(site, &options, &spectrum, &err), &err);
  int64_t count = spectrum.count;
  lua_createtable(L, 0, 3);
  olb_report_vector(L, "values", count, spectrum.values);
  olb_report_vector(L, "residuals", count, spectrum.residuals);
  if (spectrum.vectors)
    report_vectors(L, site, &spectrum);
  if (count == 0)
    olb_report_summary(L, "spectrum: no variable is free to move");
  else if (count == 1)
    olb_report_summary(L, "spectrum: eigenvalue %.6g, the %s of %" PRId64, spectrum.values[0],
                       ends[options.which], site->size);
  else
    olb_report_summary(L, "spectrum: %" PRId64 " of %" PRId64 " eigenvalues, %.6g to %.6g", count,
                       site->size, spectrum.values[0], spectrum.values[count - 1]);
  ol_site_close(site);
  return 1;
}

static int l_spectral_density(lua_State *L) {
  static const ol_option rows[] = {OL_INTEGER(ol_density_options, probes, -1, OL_POSITIVE),
                                   OL_INTEGER(ol_density_options, steps, -1, OL_POSITIVE),
                                   OL_INTEGER(ol_density_options, seed, 0, OL_ANY),
                                   OL_OTHER("set"),
                                   OL_OTHER("prox"),
                                   {0}};
  ol_density_options options;
  olb_subject subject = olb_check_subject(L, rows, &options);
  ol_site *site = olb_push_site(L, &subject);
  ol_density density;
  ol_error err;
  OLB_CHECK_LONG(L, ol_spectral_density(site, &options, &density, &err), &err);
  lua_createtable(L, 0, 4);
  olb_report_vector(L, "nodes", density.count, density.nodes);
  olb_report_vector(L, "weights", density.count, density.weights);
  olb_report_number(L, "trace", density.trace);
  olb_report_number(L, "trace_error", density.trace_error);
  olb_report_summary(L, "spectral density: %" PRId64 " nodes from %.4g to %.4g, trace about %.4g",
                     density.count, density.nodes[0], density.nodes[density.count - 1],
                     density.trace);
  ol_site_close(site);
  return 1;
}

typedef struct {
  double alpha, gamma, epsilon, delta;
} saddle_constants;

static const char *strict_saddle_case(lua_State *L, ol_site *site, saddle_constants given) {
  if (site->grad_norm >= given.epsilon)
    return "gradient";
  ol_spectrum_options lowest = {.k = ol_min(site->size, 1), .tol = 1e-6, .max_products = -1};
  ol_spectrum spectrum;
  ol_error err;
  OLB_CHECK_LONG(L, ol_compute_spectrum(site, &lowest, &spectrum, &err), &err);
  double least = spectrum.count ? spectrum.values[0] : INFINITY;
  if (least <= -given.gamma)
    return "curvature";
  /* Under strong convexity, the minimum is within |g| / alpha. */
  bool near = least >= given.alpha && site->grad_norm <= given.alpha * given.delta;
  return near ? "near_minimum" : "none";
}

static int l_strict_saddle(lua_State *L) {
  static const ol_option rows[] = {OL_REAL(saddle_constants, alpha, NAN, OL_POSITIVE),
                                   OL_REAL(saddle_constants, gamma, NAN, OL_POSITIVE),
                                   OL_REAL(saddle_constants, epsilon, NAN, OL_POSITIVE),
                                   OL_REAL(saddle_constants, delta, NAN, OL_POSITIVE),
                                   OL_OTHER("set"),
                                   OL_OTHER("prox"),
                                   {0}};
  saddle_constants given;
  olb_subject subject = olb_check_subject(L, rows, &given);
  for (const ol_option *row = rows; row->kind == OL_OPTION_REAL; row++) {
    if (olb_push_option(L, 3, row->name) == LUA_TNIL)
      olb_error(L, "strict_saddle needs alpha, gamma, epsilon and delta: '%s' is missing",
                row->name);
    lua_pop(L, 1);
  }
  ol_site *site = olb_push_site(L, &subject);
  lua_pushstring(L, strict_saddle_case(L, site, given));
  ol_site_close(site);
  return 1;
}

void olb_open_spectrum(lua_State *L) {
  static const luaL_Reg functions[] = {{"spectrum", l_spectrum},
                                       {"spectral_density", l_spectral_density},
                                       {"strict_saddle", l_strict_saddle},
                                       {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
