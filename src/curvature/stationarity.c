/* With no tolerance given, a point is stationary if Newton's step from it is short. That does not
 * depend on the scale of the objective, as a bound on the gradient would. */
#include "curvature/survey.h"

#include "kernels/vector.h"

bool ol_stationarity_is_given(const ol_site *site, const ol_classify_options *options,
                              bool *stationary) {
  *stationary = options->stationary || site->grad_norm == 0 || site->grad_norm <= options->tol;
  return *stationary || !isnan(options->tol);
}

bool ol_step_is_negligible(const ol_site *site, const double *step, const double *units,
                           bool partial) {
  double share = fmax(1e-5, 3 * sqrt(site->epsilon));
  if (!(ol_site_reach(site, step) <= share))
    return false;
  /* That let small variables count as 1. They may instead be in small units, which shows when all
   * are weighed by their effect, unless the stationary point is the origin. */
  double size = 0, move = 0, end = 0;
  for (int64_t i = 0; i < site->size; i++) {
    double unit = units ? units[i] : 1;
    size = fmax(size, ol_site_extent(site, i) / unit);
    move = fmax(move, fabs(step[i]) / unit);
    end = fmax(end, fabs(site->x[i] + step[i]) / unit);
  }
  double gain = fabs(ol_dot(site->size, site->g, step));
  return partial || move <= share * size || end <= 0.01 * size ||
         gain <= 16 * site->epsilon * fabs(site->value);
}
