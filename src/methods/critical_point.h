#pragma once

#include "solve/method.h"

/* Finds a stationary point of any index. It does not minimize, so it is not in the list. */
extern const ol_method ol_method_critical_point;
