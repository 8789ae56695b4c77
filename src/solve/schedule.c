#include "solve/schedule.h"

#include <math.h>

ol_status ol_schedule_at(const ol_schedule *schedule, int64_t t, double *lr, ol_error *err) {
  double c = schedule->c, steps = (double)schedule->steps;
  switch (schedule->form) {
  case OL_SCHEDULE_CONSTANT:
    *lr = c;
    break;
  case OL_SCHEDULE_INVERSE_SQRT:
    *lr = c / sqrt((double)t);
    break;
  case OL_SCHEDULE_INVERSE:
    *lr = c / (double)t;
    break;
  case OL_SCHEDULE_COSINE:
    *lr = c * (1 + cos(M_PI * fmin((double)(t - 1) / steps, 1))) / 2;
    break;
  case OL_SCHEDULE_STEP: {
    int64_t drops = (t - 1) / schedule->steps;
    *lr = c * pow(schedule->factor, (double)drops);
    break;
  }
  case OL_SCHEDULE_WARMUP:
    OL_TRY(ol_schedule_at(schedule->inner, t, lr, err));
    *lr *= fmin((double)t / steps, 1);
    break;
  case OL_SCHEDULE_FUNCTION:
    return schedule->function(schedule, t, lr, err);
  }
  return OL_OK;
}

bool ol_schedule_calls_back(const ol_schedule *schedule) {
  while (schedule->form == OL_SCHEDULE_WARMUP)
    schedule = schedule->inner;
  return schedule->form == OL_SCHEDULE_FUNCTION;
}
