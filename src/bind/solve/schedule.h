#pragma once

#include "bind/box.h"
#include "solve/schedule.h"

/* Replaces the number, function or schedule on top of the stack by a schedule, which lives as long
 * as that value. `what` names it in the error. */
const ol_schedule *olb_check_schedule(lua_State *L, const char *what);
