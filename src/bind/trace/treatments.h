/* What a recording must know of each function of Lua's own library. */
#pragma once

#include "bind/context.h"

typedef enum {
  OLB_UNTREATED,
  OLB_ASKS_TYPE, /* of its argument, which any plain number can answer for */
  OLB_CONVERTS,  /* a number to itself */
  OLB_COMPARES,
  OLB_TAKES_KEY, /* as its second argument */
  OLB_SHOWS,
  OLB_SHOWS_LIST,
  OLB_CATCHES, /* errors */
  OLB_RESUMES, /* the coroutine in its upvalue or its argument, and may catch its error */
  OLB_RUNS_PROGRAM,
  OLB_READS /* text */
} olb_treatment;

/* Also pushes a value, which is the function's name if it has been marked untraceable. */
olb_treatment olb_push_treatment(lua_State *L, lua_CFunction function);

/* Makes it an error to give a traced number to this function of `math`, as Lua had it. */
void olb_mark_untraceable(lua_State *L, lua_CFunction function, const char *name);
