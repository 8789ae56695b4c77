#include "methods/parts/verdict.h"

ol_status ol_is_strict_saddle(ol_run *run, bool *saddle, ol_error *err) {
  OL_TRY(ol_run_classify(run, &run->here, true, err));
  const ol_classification *point = &run->point;
  /* Products may find a way down long before they know its eigenvalue. */
  *saddle = point->lambda_min < -point->delta || (point->direction && !point->second_order);
  return OL_OK;
}

ol_status ol_refuse_saddle(ol_run *run, bool *refused, ol_error *err) {
  *refused = false;
  if (run->outcome != OL_CONVERGED || run->problem->convex)
    return OL_OK;
  /* If classifying fails or is interrupted, the run has not earned its verdict. */
  run->outcome = OL_RUNNING;
  OL_TRY(ol_is_strict_saddle(run, refused, err));
  if (!*refused) {
    run->outcome = OL_CONVERGED;
    ol_keep_classification(run);
  }
  return OL_OK;
}

void ol_keep_classification(ol_run *run) {
  run->classified = run->settings.output == OL_OUTPUT_LAST;
}

void ol_run_resume(ol_run *run) {
  run->outcome = OL_RUNNING;
  run->classified = false;
}
