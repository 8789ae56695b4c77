#include "bind/options.h"

#include <string.h>

int olb_check_choice(lua_State *L, int index, const char *what, const char *const *choices) {
  if (lua_type(L, index) != LUA_TSTRING)
    olb_error(L, "%s must be a string such as '%s', got %s", what, choices[0],
              luaL_typename(L, index));
  ol_spelling spelling = {.wrong = lua_tostring(L, index)};
  for (int i = 0; choices[i]; i++)
    if (strcmp(choices[i], spelling.wrong) == 0)
      return i;
  luaL_Buffer list;
  luaL_buffinit(L, &list);
  for (int i = 0; choices[i]; i++) {
    ol_spelling_offer(&spelling, choices[i]);
    luaL_addstring(&list, i ? ", " : "");
    luaL_addstring(&list, choices[i]);
  }
  luaL_pushresult(&list);
  olb_error(L, "unknown %s '%.60s'; did you mean '%s'? (one of: %s)", what, spelling.wrong,
            spelling.nearest, lua_tostring(L, -1));
}

double olb_check_in_range(lua_State *L, int index, const char *what, ol_range range) {
  if (lua_type(L, index) != LUA_TNUMBER)
    olb_error(L, "%s must be a number, got %s", what, luaL_typename(L, index));
  double value = lua_tonumber(L, index);
  if (ol_range_violation(range, value))
    olb_error(L, "%s must be %s, got %.14g", what, ol_range_violation(range, value), value);
  return value;
}

static void read_number(lua_State *L, const ol_option *option, void *values) {
  if (lua_type(L, -1) != LUA_TNUMBER)
    olb_error(L, "option '%s' must be a number, got %s", option->name, luaL_typename(L, -1));
  double value = lua_tonumber(L, -1);
  const char *range = ol_range_violation(option->range, value);
  if (!range && option->kind == OL_OPTION_INTEGER && (value != floor(value) || value < -0x1p63))
    range = "an integer";
  if (range)
    olb_error(L, "option '%s' must be %s, got %.14g", option->name, range, value);
  if (option->kind == OL_OPTION_INTEGER && lua_isinteger(L, -1))
    *(int64_t *)((char *)values + option->offset) = lua_tointeger(L, -1); /* exact past 2^53 */
  else
    ol_option_store(option, values, value);
}

/* Reads the value on top of the stack. */
static void read_option(lua_State *L, const ol_option *option, void *values) {
  switch (option->kind) {
  case OL_OPTION_REAL:
  case OL_OPTION_INTEGER:
    read_number(L, option, values);
    break;
  case OL_OPTION_BOOLEAN:
    if (!lua_isboolean(L, -1))
      olb_error(L, "option '%s' must be true or false, got %s", option->name, luaL_typename(L, -1));
    ol_option_store(option, values, lua_toboolean(L, -1));
    break;
  case OL_OPTION_CHOICE:
    ol_option_store(option, values, olb_check_choice(L, -1, option->name, option->choices));
    break;
  case OL_OPTION_OTHER:
    break;
  }
}

static _Noreturn void refuse_key(lua_State *L, const char *key, const olb_option_group *groups,
                                 int count) {
  ol_spelling spelling = {.wrong = key};
  luaL_Buffer list;
  luaL_buffinit(L, &list);
  for (int i = 0; i < count; i++)
    for (const ol_option *option = groups[i].options; option && option->name; option++) {
      luaL_addstring(&list, spelling.nearest ? ", " : "");
      luaL_addstring(&list, option->name);
      ol_spelling_offer(&spelling, option->name);
    }
  luaL_pushresult(&list);
  if (!spelling.nearest)
    olb_error(L, "unknown option '%.60s': there are none here", key);
  if (!ol_spelling_is_likely(&spelling))
    olb_error(L, "unknown option '%.60s'; there are: %s", key, lua_tostring(L, -1));
  olb_error(L, "unknown option '%.60s'; did you mean '%s'?", key, spelling.nearest);
}

void olb_read_option_groups(lua_State *L, int index, const olb_option_group *groups, int count) {
  for (int i = 0; i < count; i++)
    ol_options_reset(groups[i].options, groups[i].values);
  if (lua_isnoneornil(L, index))
    return;
  index = lua_absindex(L, index);
  if (!lua_istable(L, index))
    olb_type_error(L, index, "a table of options");
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING)
      olb_error(L, "options are written name = value, but one key is a %s", luaL_typename(L, -2));
    const char *key = lua_tostring(L, -2);
    bool known = false;
    for (int i = 0; i < count; i++)
      for (const ol_option *option = groups[i].options; option && option->name; option++)
        if (strcmp(option->name, key) == 0) {
          read_option(L, option, groups[i].values);
          known = true;
        }
    if (!known)
      refuse_key(L, key, groups, count);
  }
}

void olb_read_options(lua_State *L, int index, const ol_option *options, void *values) {
  olb_read_option_groups(L, index, &(olb_option_group){options, values}, 1);
}

int olb_push_option(lua_State *L, int index, const char *name) {
  if (!lua_istable(L, index)) {
    lua_pushnil(L);
    return LUA_TNIL;
  }
  index = lua_absindex(L, index);
  lua_pushstring(L, name);
  return lua_rawget(L, index);
}
