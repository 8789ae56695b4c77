#include "bind/trace/calls.h"

#include "bind/module.h"
#include "bind/trace/operands.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* A table from C functions to how a recording treats them: one of these, or the name of a function
 * of `math` that cannot take a traced number. */
static const char treatments_key;
typedef enum {
  UNTREATED,
  ASKS_TYPE, /* of its argument, which any plain number can answer for */
  CONVERTS,  /* a number to itself */
  COMPARES,
  TAKES_KEY, /* as its second argument */
  SHOWS,
  SHOWS_LIST,
  CATCHES, /* errors */
  RESUMES, /* the coroutine in its upvalue or its argument, and may catch its error */
  RUNS_PROGRAM,
  READS
} treatment;

static treatment push_treatment(lua_State *L, lua_CFunction function) {
  olb_push_registry_table(L, &treatments_key, NULL);
  lua_pushcfunction(L, function);
  lua_rawget(L, -2);
  lua_remove(L, -2);
  return (treatment)lua_tointeger(L, -1);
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

/* A C function's call. Its hook shares its frame, whose first `count` values are the arguments. */
typedef struct {
  lua_State *L;
  lua_Debug *event;
  olb_tracer *tracer;
  int count;
} call;

static void push_argument(const call *c, int number) {
  if (number > c->count || !lua_getlocal(c->L, c->event, number))
    lua_pushnil(c->L);
}

/* Pushes the first traced number among the arguments from `number` on, and gives its place or 0. */
static int push_traced_argument(const call *c, int number) {
  for (; number <= c->count; number++, lua_pop(c->L, 1))
    if (push_argument(c, number), olb_test_traced_number(c->L, -1))
      return number;
  return 0;
}

/* optlua's own Lua is told the truth, since it asks in order to refuse what is not plain. */
static void pass_for_number(const call *c) {
  lua_Debug caller;
  if (push_traced_argument(c, 1) != 1 ||
      (lua_getstack(c->L, 1, &caller) && lua_getinfo(c->L, "S", &caller) &&
       olb_is_library(c->L, &caller)))
    return;
  lua_pushnumber(c->L, 0);
  lua_setlocal(c->L, c->event, 1);
}

static void show_arguments(const call *c) {
  for (int number = 0; (number = push_traced_argument(c, number + 1));) {
    olb_peek(c->L, -1, OLB_IN_TEXT);
    lua_setlocal(c->L, c->event, number);
  }
}

/* Swaps a list of traced numbers for a copy with their values. */
static void show_list(const call *c) {
  lua_State *L = c->L;
  push_argument(c, 1);
  int list = lua_gettop(L);
  if (!lua_istable(L, list) || lua_getmetatable(L, list))
    return;
  bool traced = false;
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, list); lua_rawset(L, list + 1)) {
    if (olb_test_traced_number(L, -1)) {
      traced = true;
      olb_peek(L, -1, OLB_IN_TEXT);
    }
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  if (traced)
    lua_setlocal(L, c->event, 1);
}

/* Another C module would read a traced number as 0, unless it checks. */
static void inspect_foreign(const call *c, lua_CFunction function) {
  Dl_info its, ours, luas;
  if (push_traced_argument(c, 1) && dladdr((void *)function, &its) &&
      dladdr((void *)inspect_foreign, &ours) && dladdr((void *)lua_error, &luas) &&
      its.dli_fbase != ours.dli_fbase && its.dli_fbase != luas.dli_fbase)
    olb_note_misled(c->L, c->tracer, "the C function called",
                    "cannot read a traced number; " OLB_BLACK_BOX_ADVICE);
}

static lua_State *coroutine_of(const call *c) {
  lua_getinfo(c->L, "f", c->event);
  if (!lua_getupvalue(c->L, -1, 1))
    push_argument(c, 1);
  return lua_tothread(c->L, -1);
}

static olb_sequel treat(const call *c, treatment how) {
  lua_State *L = c->L;
  switch (how) {
  case UNTREATED:
    break;
  case ASKS_TYPE:
    pass_for_number(c);
    break;
  case CONVERTS:
    return (olb_sequel){.results = push_traced_argument(c, 1) == 1};
  case COMPARES:
    push_argument(c, 1);
    push_argument(c, 2);
    olb_inspect_equality(L, c->tracer);
    break;
  case TAKES_KEY:
    push_argument(c, 2);
    olb_inspect_key(L, c->tracer);
    break;
  case SHOWS:
    show_arguments(c);
    break;
  case SHOWS_LIST:
    show_list(c);
    break;
  case CATCHES:
    return (olb_sequel){.results = true};
  case RESUMES:
    return (olb_sequel){.results = true, .coroutine = coroutine_of(c)};
  case RUNS_PROGRAM:
    if (c->tracer->exposure == OLB_IN_TEXT)
      c->tracer->exposure = OLB_GIVEN_TO_A_PROGRAM;
    break;
  case READS:
    if (c->tracer->exposure == OLB_GIVEN_TO_A_PROGRAM)
      olb_note_misled(L, c->tracer, "what is read",
                      "has no derivative, though the program that wrote it may have been given the "
                      "point as text; " OLB_BLACK_BOX_ADVICE ". To only log v, show ol.peek(v)");
    break;
  }
  return (olb_sequel){0};
}

static lua_CFunction function_of(lua_State *L, lua_Debug *event) {
  lua_getinfo(L, "f", event);
  lua_CFunction function = lua_tocfunction(L, -1);
  lua_pop(L, 1);
  return function;
}

static void note_call(lua_State *L, lua_Debug *event) {
  char what[64];
  lua_getinfo(L, "n", event);
  snprintf(what, sizeof what, "calls %s", event->name ? event->name : "a C function");
  olb_note_effect(L, what);
}

/* The slot of a cache of the functions that need no look at all. */
static lua_CFunction *slot_of(lua_State *L, lua_CFunction function) {
  olb_engine *engine = olb_context_of(L)->engine;
  return &engine->known_pure[((uintptr_t)function >> 4) % OL_COUNT(engine->known_pure)];
}

olb_sequel olb_inspect_call(lua_State *L, lua_Debug *event, olb_tracer *tracer) {
  olb_sequel next = {0};
  lua_CFunction function = function_of(L, event);
  if (!function || *slot_of(L, function) == function)
    return next;
  call c = {L, event, tracer, lua_gettop(L)};
  bool pure = olb_is_pure(L, function);
  if (!pure && !tracer->effect[0])
    note_call(L, event);
  treatment how = push_treatment(L, function);
  const char *untraceable = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  if (untraceable && push_traced_argument(&c, 1))
    olb_error(L,
              "math.%s was saved in a variable before optlua was loaded, so it cannot take a "
              "traced number; require optlua first, or use its own functions, such as ol.sin",
              untraceable);
  if (how != UNTREATED)
    next = treat(&c, how);
  else if (!pure)
    inspect_foreign(&c, function);
  else if (!untraceable)
    *slot_of(L, function) = function;
  lua_settop(L, c.count);
  return next;
}

/* Lua's own messages name the type "traced number", and ours the way out. */
static bool is_about_tracing(lua_State *L, int error) {
  const char *message = lua_type(L, error) == LUA_TSTRING ? lua_tostring(L, error) : "";
  return strstr(message, "traced number") || strstr(message, "ol.peek(v)") ||
         strstr(message, "has no derivative");
}

void olb_inspect_results(lua_State *L, lua_Debug *event, olb_tracer *tracer) {
  lua_CFunction function = function_of(L, event);
  if (!function || *slot_of(L, function) == function)
    return;
  call c = {L, event, tracer, lua_gettop(L)};
  treatment how = push_treatment(L, function);
  lua_getinfo(L, "r", event);
  if (how == CONVERTS && push_traced_argument(&c, 1) == 1) {
    lua_setlocal(L, event, event->ftransfer);
  } else if ((how == CATCHES || how == RESUMES) && event->ntransfer == 2) {
    push_argument(&c, event->ftransfer);
    push_argument(&c, event->ftransfer + 1);
    if (!lua_toboolean(L, -2) && is_about_tracing(L, -1))
      olb_note_misled(
          L, tracer, "the error caught",
          "would not have been raised on plain numbers; leave out the protected call to "
          "see it");
  }
  lua_settop(L, c.count);
}

/* Marks the functions with these names, separated by spaces, in the table on top of the stack. */
static void mark(lua_State *L, const char *names, olb_purity purity, treatment how) {
  while (*names && lua_istable(L, -1)) {
    size_t length = strcspn(names, " ");
    lua_pushlstring(L, names, length);
    lua_rawget(L, -2);
    lua_CFunction function = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    if (function && purity == OLB_PURE)
      olb_mark_pure(L, function);
    if (function && how != UNTREATED) {
      lua_pushinteger(L, how);
      set_treatment(L, function);
    }
    names += length + (names[length] == ' ');
  }
}

static void mark_standard_library(lua_State *L) {
  static const struct {
    const char *library, *names;
    olb_purity purity;
    treatment how;
  } rows[] = {
      {"_G", "assert error ipairs next pairs rawlen select setmetatable tostring", OLB_PURE},
      {"_G", "type getmetatable", OLB_PURE, ASKS_TYPE},
      {"_G", "tonumber", OLB_PURE, CONVERTS},
      {"_G", "rawequal", OLB_PURE, COMPARES},
      {"_G", "rawget rawset", OLB_PURE, TAKES_KEY},
      {"_G", "pcall xpcall", OLB_PURE, CATCHES},
      {"string", "byte char find gsub len lower match rep reverse sub upper", OLB_PURE},
      {"string", "format", OLB_PURE, SHOWS},
      {"string", "pack", OLB_HAS_EFFECTS, SHOWS},
      {"table", "insert move pack remove sort unpack", OLB_PURE},
      {"table", "concat", OLB_PURE, SHOWS_LIST},
      {"math", "ult", OLB_PURE},
      {"coroutine", "resume", OLB_HAS_EFFECTS, RESUMES},
      {"io", "write", OLB_HAS_EFFECTS, SHOWS},
      {"io", "popen", OLB_HAS_EFFECTS, RUNS_PROGRAM},
      {"os", "execute", OLB_HAS_EFFECTS, RUNS_PROGRAM},
      {"io", "read lines", OLB_HAS_EFFECTS, READS},
  };
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  for (int i = 0; i < OL_COUNT(rows); i++) {
    lua_getfield(L, -1, rows[i].library);
    mark(L, rows[i].names, rows[i].purity, rows[i].how);
    lua_pop(L, 1);
  }
  int top = lua_gettop(L) - 1;
  if (luaL_getmetatable(L, LUA_FILEHANDLE) == LUA_TTABLE && lua_getfield(L, -1, "__index")) {
    mark(L, "write", OLB_HAS_EFFECTS, SHOWS);
    mark(L, "read lines", OLB_HAS_EFFECTS, READS);
  }
  lua_pushliteral(L, "");
  if (lua_getmetatable(L, -1))
    mark(L, "__add __sub __mul __div __mod __pow __unm __idiv", OLB_PURE, UNTREATED);
  lua_settop(L, top);
}

/* The C function that `library.name` returns for the value on top of the stack, or NULL. It pops
 * the value. */
static lua_CFunction made_by(lua_State *L, const char *library, const char *name) {
  int argument = lua_gettop(L);
  lua_CFunction made = NULL;
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, library) == LUA_TTABLE && lua_getfield(L, -1, name) == LUA_TFUNCTION) {
    lua_pushvalue(L, argument);
    lua_call(L, 1, 1);
    made = lua_tocfunction(L, -1);
  }
  lua_settop(L, argument - 1);
  return made;
}

void olb_open_calls(lua_State *L) {
  mark_standard_library(L);
  lua_newtable(L);
  lua_CFunction iterator = made_by(L, "_G", "ipairs");
  olb_context_of(L)->engine->ipairs_iterator = iterator;
  if (iterator)
    olb_mark_pure(L, iterator);
  lua_pushcfunction(L, lua_error);
  lua_CFunction wrapped = made_by(L, "coroutine", "wrap");
  if (wrapped) {
    lua_pushinteger(L, RESUMES);
    set_treatment(L, wrapped);
  }
}
