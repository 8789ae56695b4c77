#include "bind/trace/effects.h"

#include "bind/module.h"
#include "bind/trace/equality.h"

#include <stdio.h>

/* A table from C functions to what a traced number among their arguments means: one of these, or
 * the name of a function of `math`. */
static const char treatments_key;
enum { MISLEADS = 1, IS_SHOWN };

/* Pushes the treatment of a function. */
static int push_treatment(lua_State *L, lua_CFunction function) {
  olb_push_registry_table(L, &treatments_key, NULL);
  lua_pushcfunction(L, function);
  int type = lua_rawget(L, -2);
  lua_remove(L, -2);
  return type;
}

/* Takes the treatment from the top of the stack. */
static void set_treatment(lua_State *L, lua_CFunction function) {
  olb_push_registry_table(L, &treatments_key, NULL);
  lua_pushcfunction(L, function);
  lua_rotate(L, -3, 2);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void olb_mark_untraceable(lua_State *L, lua_CFunction function, const char *name) {
  olb_mark_pure(L, function);
  lua_pushstring(L, name);
  set_treatment(L, function);
}

/* The treatment is on top of the stack, above the arguments of the call. */
static void treat_arguments(lua_State *L, lua_Debug *call, olb_tracer *tracer) {
  int treatment = lua_gettop(L);
  for (int i = 1; i < treatment && lua_getlocal(L, call, i); i++) {
    bool traced = olb_test_traced_number(L, -1);
    if (traced && lua_type(L, treatment) == LUA_TSTRING)
      olb_error(L,
                "math.%s was saved in a variable before optlua was loaded, so it cannot take a "
                "traced number; require optlua first, or use its own functions, such as ol.sin",
                lua_tostring(L, treatment));
    if (traced && lua_tointeger(L, treatment) == IS_SHOWN) {
      olb_peek(L, -1);
      lua_setlocal(L, call, i);
    }
    tracer->inspects |= traced;
    lua_settop(L, treatment);
  }
}

static void inspect_call(lua_State *L, lua_Debug *call, olb_context *context) {
  lua_getinfo(L, "f", call);
  lua_CFunction function = lua_tocfunction(L, -1);
  lua_pop(L, 1);
  olb_engine *engine = context->engine;
  lua_CFunction *cached =
      &engine->known_pure[((uintptr_t)function >> 4) % OL_COUNT(engine->known_pure)];
  if (!function || *cached == function)
    return;
  bool pure = olb_is_pure(L, function);
  if (!pure && !context->tracer->effect[0]) {
    char what[64];
    lua_getinfo(L, "n", call);
    snprintf(what, sizeof what, "calls %s", call->name ? call->name : "a C function");
    olb_note_effect(L, what);
  }
  if (push_treatment(L, function) != LUA_TNIL)
    treat_arguments(L, call, context->tracer);
  else if (pure)
    *cached = function;
  lua_pop(L, 1);
}

static void hook(lua_State *L, lua_Debug *event) {
  olb_context *context = olb_context_of(L);
  const olb_tracer *hooked = context->engine->hooked;
  if (!hooked) { /* a coroutine that inherited the hook, and has outlived the recording */
    lua_sethook(L, NULL, 0, 0);
    return;
  }
  bool is_call = event->event == LUA_HOOKCALL || event->event == LUA_HOOKTAILCALL;
  if (is_call && context->tracer)
    inspect_call(L, event, context);
  if (hooked->hook && (!is_call || hooked->hook_mask & LUA_MASKCALL))
    hooked->hook(L, event);
}

static void hook_with_equality(lua_State *L, lua_Debug *event) {
  if (event->event == LUA_HOOKCOUNT)
    olb_inspect_equality(L, event);
  else
    hook(L, event);
}

static bool is_ours(lua_State *L) {
  return lua_gethook(L) == hook || lua_gethook(L) == hook_with_equality;
}

void olb_watch_calls(lua_State *L, olb_tracer *tracer, bool equality) {
  olb_engine *engine = olb_context_of(L)->engine;
  const olb_tracer *outer = tracer->outer = engine->hooked;
  bool ours = is_ours(L);
  tracer->hook = !ours ? lua_gethook(L) : outer ? outer->hook : NULL;
  tracer->hook_mask = !ours ? lua_gethookmask(L) : outer ? outer->hook_mask : 0;
  tracer->hook_count = lua_gethookcount(L);
  tracer->thread = L;
  engine->hooked = tracer;
  equality |= lua_gethook(L) == hook_with_equality;
  if (equality && !(tracer->hook_mask & LUA_MASKCOUNT))
    lua_sethook(L, hook_with_equality, tracer->hook_mask | LUA_MASKCALL | LUA_MASKCOUNT, 1);
  else
    lua_sethook(L, hook, tracer->hook_mask | LUA_MASKCALL, tracer->hook_count);
}

void olb_stop_watching(lua_State *L, olb_tracer *tracer) {
  if (!tracer->thread)
    return;
  tracer->thread = NULL;
  olb_context_of(L)->engine->hooked = tracer->outer;
  if (!is_ours(L)) {
    if (!tracer->effect[0])
      snprintf(tracer->effect, sizeof tracer->effect, "the debug hook changed while it ran");
  } else if (!tracer->outer || tracer->outer->thread != L) {
    lua_sethook(L, tracer->hook, tracer->hook_mask, tracer->hook_count);
  }
}

/* Marks the functions with these names, separated by spaces, in the table on top of the stack. */
static void mark(lua_State *L, const char *names, olb_purity purity, int treatment) {
  while (*names && lua_istable(L, -1)) {
    size_t length = strcspn(names, " ");
    lua_pushlstring(L, names, length);
    lua_rawget(L, -2);
    lua_CFunction function = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    if (function && purity == OLB_PURE)
      olb_mark_pure(L, function);
    if (function && treatment) {
      lua_pushinteger(L, treatment);
      set_treatment(L, function);
    }
    names += length + (names[length] == ' ');
  }
}

static void mark_standard_library(lua_State *L) {
  static const struct {
    const char *library, *names;
    olb_purity purity;
    int treatment;
  } rows[] = {
      {"_G",
       "assert error getmetatable ipairs next pairs pcall rawget rawlen rawset select setmetatable "
       "tostring xpcall",
       OLB_PURE, 0},
      {"_G", "type tonumber rawequal", OLB_PURE, MISLEADS},
      {"string", "byte char find gsub len lower match rep reverse sub upper", OLB_PURE, 0},
      {"string", "format", OLB_PURE, IS_SHOWN},
      {"table", "concat insert move pack remove sort unpack", OLB_PURE, 0},
      {"math", "ult", OLB_PURE, 0},
      {"io", "write", OLB_HAS_EFFECTS, IS_SHOWN},
  };
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  for (int i = 0; i < OL_COUNT(rows); i++) {
    lua_getfield(L, -1, rows[i].library);
    mark(L, rows[i].names, rows[i].purity, rows[i].treatment);
    lua_pop(L, 1);
  }
  int top = lua_gettop(L) - 1;
  if (luaL_getmetatable(L, LUA_FILEHANDLE) == LUA_TTABLE && lua_getfield(L, -1, "__index"))
    mark(L, "write", OLB_HAS_EFFECTS, IS_SHOWN);
  lua_pushliteral(L, "");
  if (lua_getmetatable(L, -1))
    mark(L, "__add __sub __mul __div __mod __pow __unm __idiv", OLB_PURE, 0);
  lua_settop(L, top);
}

void olb_open_effects(lua_State *L) {
  mark_standard_library(L);
  if (lua_getglobal(L, "ipairs") == LUA_TFUNCTION) {
    lua_newtable(L);
    lua_call(L, 1, 1);
  }
  if (lua_iscfunction(L, -1)) {
    olb_context_of(L)->engine->ipairs_iterator = lua_tocfunction(L, -1);
    olb_mark_pure(L, lua_tocfunction(L, -1));
  }
  lua_pop(L, 1);
}
