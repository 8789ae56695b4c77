#include "bind/trace/equality.h"

#include "bind/trace/instruction.h"
#include "bind/trace/usage.h"
#include "graph/evaluate.h"

#include <math.h>

/* How CallInfo (lstate.h) begins in all of Lua 5.4. A hook has no other way to the instruction. */
typedef struct {
  void *function, *top, *previous, *next;
  const unsigned char *next_instruction;
} call_info;

/* The value on top of the stack, if it is a number, or one of the recording in progress. */
static bool read_number(lua_State *L, const olb_tracer *tracer, double *value) {
  const olb_traced_number *number = olb_test_traced_number(L, -1);
  if (!number) {
    *value = lua_tonumber(L, -1);
    return lua_type(L, -1) == LUA_TNUMBER;
  }
  ol_cell cell;
  ol_error ignored;
  if (number->recording != tracer->recording ||
      ol_evaluate_scalar(&number->recording->graph, number->id, &cell, &ignored) != OL_OK)
    return false;
  *value = cell.real;
  return true;
}

static void push_register(lua_State *L, lua_Debug *event, unsigned number) {
  if (!lua_getlocal(L, event, (int)number + 1))
    lua_pushnil(L);
}

static void push_second_operand(lua_State *L, lua_Debug *event, olb_instruction now) {
  enum { IMMEDIATE_BIAS = 127 };
  if (now.op == OLB_EQ) {
    push_register(L, event, now.b);
  } else if (now.op == OLB_EQI) {
    lua_pushinteger(L, (int)now.b - IMMEDIATE_BIAS);
  } else {
    lua_getinfo(L, "f", event);
    olb_push_usage(L, -1);
    lua_getfield(L, -1, "constants");
    lua_rawgeti(L, -1, now.b);
  }
}

static bool misleads(lua_State *L, lua_Debug *event, olb_instruction now,
                     const olb_tracer *tracer) {
  push_register(L, event, now.a);
  int first = lua_gettop(L);
  bool first_traced = olb_test_traced_number(L, first);
  if (!first_traced && now.op != OLB_EQ)
    return false;
  push_second_operand(L, event, now);
  bool second_traced = olb_test_traced_number(L, -1);
  double a, b;
  if (first_traced ==
      second_traced) /* Lua asks __eq about two traced numbers, unless they are one */
    return first_traced && lua_rawequal(L, first, -1) && read_number(L, tracer, &a) && isnan(a);
  if (lua_type(L, first_traced ? -1 : first) != LUA_TNUMBER || !read_number(L, tracer, &b))
    return false;
  lua_settop(L, first);
  return read_number(L, tracer, &a) && a == b;
}

void olb_inspect_equality(lua_State *L, lua_Debug *event) {
  olb_instruction now = olb_decode(((const call_info *)event->i_ci)->next_instruction, -1);
  if (!olb_is_equality(now))
    return;
  olb_tracer *tracer = olb_context_of(L)->tracer;
  int top = lua_gettop(L);
  if (tracer && !tracer->misled_at[0] && misleads(L, event, now, tracer)) {
    lua_getinfo(L, "Sl", event);
    snprintf(tracer->misled_at, sizeof tracer->misled_at, "%s:%d", event->short_src,
             event->currentline);
  }
  lua_settop(L, top);
}
