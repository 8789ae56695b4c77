#include "bind/trace/watch.h"

#include "bind/trace/calls.h"
#include "bind/trace/operands.h"

#include <stdio.h>

enum { WATCHED = LUA_MASKCALL | LUA_MASKCOUNT };

static void hook(lua_State *L, lua_Debug *event);

static bool matters(const lua_Debug *event) {
  return event->event == LUA_HOOKCOUNT ? olb_is_watched(olb_next_instruction(event))
                                       : event->event != LUA_HOOKLINE;
}

/* This one serves unless the user's hook counts instructions. */
static void quick_hook(lua_State *L, lua_Debug *event) {
  if (event->event != LUA_HOOKCOUNT || matters(event))
    hook(L, event);
}

static bool is_ours(lua_State *L) { return lua_gethook(L) == hook || lua_gethook(L) == quick_hook; }

static void inspect(lua_State *L, lua_Debug *event, olb_tracer *tracer) {
  tracer->steps++;
  if (event->event == LUA_HOOKCOUNT) {
    olb_inspect_operands(L, event, tracer);
  } else if (event->event == LUA_HOOKRET) {
    olb_inspect_results(L, event, tracer);
  } else {
    olb_sequel next = olb_inspect_call(L, event, tracer);
    if (next.results && is_ours(L)) /* few functions need it, and it slows all */
      lua_sethook(L, lua_gethook(L), lua_gethookmask(L) | LUA_MASKRET, 1);
    if (next.coroutine && !lua_gethook(next.coroutine)) /* it is older than the recording */
      lua_sethook(next.coroutine, quick_hook, WATCHED, 1);
  }
}

static bool is_due(olb_user_hook *own, int event) {
  if (!(own->mask & 1 << (event == LUA_HOOKTAILCALL ? LUA_HOOKCALL : event)))
    return false;
  return event != LUA_HOOKCOUNT || ++own->counted % ol_max(own->count, 1) == 0;
}

static void hook(lua_State *L, lua_Debug *event) {
  olb_context *context = olb_context_of(L);
  olb_tracer *hooked = context->engine->hooked;
  if (!hooked) { /* a coroutine that has outlived the recording */
    lua_sethook(L, NULL, 0, 0);
    return;
  }
  if (context->tracer && matters(event))
    inspect(L, event, context->tracer);
  if (is_due(&hooked->user_hook, event->event))
    hooked->user_hook.function(L, event);
}

void olb_start_watching(lua_State *L, olb_tracer *tracer) {
  olb_engine *engine = olb_context_of(L)->engine;
  tracer->outer = engine->hooked;
  if (!is_ours(L))
    tracer->user_hook = (olb_user_hook){lua_gethook(L), lua_gethookmask(L), lua_gethookcount(L)};
  else if (tracer->outer)
    tracer->user_hook = tracer->outer->user_hook;
  bool counts = tracer->user_hook.mask & LUA_MASKCOUNT;
  tracer->thread = L;
  engine->hooked = tracer;
  lua_sethook(L, counts ? hook : quick_hook, lua_gethookmask(L) | WATCHED, 1);
}

void olb_stop_watching(lua_State *L, olb_tracer *tracer) {
  if (!tracer->thread)
    return;
  tracer->thread = NULL;
  olb_context_of(L)->engine->hooked = tracer->outer;
  const olb_user_hook *own = &tracer->user_hook;
  if (!is_ours(L)) {
    if (!tracer->effect[0])
      snprintf(tracer->effect, sizeof tracer->effect, "the debug hook changed while it ran");
  } else if (!tracer->outer || own->function != tracer->outer->user_hook.function) {
    lua_sethook(L, own->function, own->mask, own->count);
  }
}
