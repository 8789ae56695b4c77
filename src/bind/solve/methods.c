/* Methods by name. */
#include "bind/module.h"
#include "bind/options.h"
#include "bind/solve/solver.h"
#include "methods/list.h"

#include <string.h>

static const char user_methods_key;

void olb_push_user_methods(lua_State *L) { olb_push_registry_table(L, &user_methods_key, NULL); }

static bool is_listed(const ol_method *method) {
  return strcmp(method->name, "auto") != 0 && !(method->flags & OL_MINIMAX);
}

static int l_methods(lua_State *L) {
  lua_Integer count = 0;
  olb_push_user_methods(L);
  lua_newtable(L);
  for (const ol_method *const *method = ol_methods; *method; method++)
    if (is_listed(*method)) {
      lua_pushstring(L, (*method)->name);
      lua_rawseti(L, -2, ++count);
    }
  for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, -2); i++) {
    lua_rawgeti(L, -2, i);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

static _Noreturn void refuse_name(lua_State *L, const char *name) {
  ol_spelling spelling = {.wrong = name};
  l_methods(L);
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) == LUA_TSTRING; i++) {
    ol_spelling_offer(&spelling, lua_tostring(L, -1));
    lua_pop(L, 1);
  }
  if (!ol_spelling_is_likely(&spelling))
    olb_error(L, "unknown method '%.60s'; leave `method` out for the default, or see ol.methods()",
              name);
  olb_error(L, "unknown method '%.60s'; did you mean '%s'? (ol.methods() lists them)", name,
            spelling.nearest);
}

const ol_method *olb_push_method_option(lua_State *L, int options, const char *otherwise) {
  if (!lua_isnoneornil(L, options) && !lua_istable(L, options))
    olb_type_error(L, options, "a table of options");
  int type = olb_push_option(L, options, "method");
  if (type != LUA_TNIL && type != LUA_TSTRING)
    olb_error(L, "option 'method' must be a name such as 'lbfgs', got %s", luaL_typename(L, -1));
  const char *name = type == LUA_TNIL ? otherwise : lua_tostring(L, -1);
  const ol_method *found = ol_find_method(name);
  if (found && !(found->flags & OL_MINIMAX))
    return found;
  if (found)
    olb_error(L, "'%s' is a method for games: use it with ol.minimax", name);
  olb_push_user_methods(L);
  if (lua_getfield(L, -1, name) == LUA_TNIL)
    refuse_name(L, name);
  lua_replace(L, -3);
  lua_pop(L, 1);
  return lua_touserdata(L, -1);
}

static bool has_option(const ol_option *options, const char *name) {
  for (; options && options->name; options++)
    if (strcmp(options->name, name) == 0)
      return true;
  return false;
}

void olb_refuse_foreign_options(lua_State *L, int options, const ol_method *method) {
  if (!lua_istable(L, options) || (method->flags & OL_MINIMAX))
    return;
  for (lua_pushnil(L); lua_next(L, options); lua_pop(L, 1)) {
    const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
    for (const ol_method *const *other = ol_methods; *other; other++)
      if (is_listed(*other) && has_option((*other)->options, key) &&
          !has_option(method->options, key))
        olb_error(L, "unknown option '%s' for %s; did you mean method = '%s', which has it?", key,
                  strcmp(method->name, "auto") == 0
                      ? "the default method"
                      : lua_pushfstring(L, "method '%s'", method->name),
                  (*other)->name);
  }
}

/* internal.check_method(problem, x0, options) raises as ol.minimize would on the options. It gives
 * whether the method takes fixed steps, and the definition of a user's own. */
static int l_check_method(lua_State *L) {
  const ol_method *method = olb_push_checked_method(L, 1, 2, 3);
  lua_pushboolean(L, method->flags & OL_FIXED_STEP);
  if (lua_type(L, -2) != LUA_TUSERDATA)
    return 1;
  lua_getiuservalue(L, -2, 1);
  return 2;
}

void olb_open_methods(lua_State *L) {
  static const luaL_Reg functions[] = {{"methods", l_methods}, {0}};
  static const luaL_Reg internal[] = {{"check_method", l_check_method}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
  olb_add_functions(L, "internal", internal, OLB_HAS_EFFECTS);
}
