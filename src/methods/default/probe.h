/* Looks at the values themselves where derivatives leave a stationary point in doubt: at saddles of
 * any order, at inflections and on plateaus. */
#pragma once

#include "methods/parts/progress.h"

/* Walks out from `here` along `direction`, both ways, until the value clearly rises or falls. Where
 * it falls, the run advances as far as it keeps falling. A strict minimum costs two values.
 * If the direction `curves_down`, a rise means that the fall ends sooner, so it looks closer. */
ol_status ol_probe(ol_run *run, const ol_progress *progress, const double *direction,
                   bool curves_down, bool *moved, ol_error *err);
