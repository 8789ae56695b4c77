/* For methods that have the last word on a stationary point. */
#pragma once

#include "solve/method.h"

/* Classifies `here` into run->point, and tells whether it has clearly negative curvature. */
ol_status ol_is_strict_saddle(ol_run *run, bool *saddle, ol_error *err);
/* Lets a run that has just converged go on, if `here` is such a point. */
ol_status ol_refuse_saddle(ol_run *run, bool *refused, ol_error *err);
/* Lets the result report run->point, if `here` is the point that it returns. */
void ol_keep_classification(ol_run *run);
/* Takes back the verdict. */
void ol_run_resume(ol_run *run);
