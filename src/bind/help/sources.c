/* What ol.help needs and Lua lacks. */
#include "bind/box.h"
#include "bind/module.h"
#include "core/option.h"
#include "methods/list.h"

#include <dirent.h>

static void close_folder(void *self) {
  DIR **folder = self;
  if (*folder)
    closedir(*folder);
  *folder = NULL;
}

static const olb_class folder_class = {
    .name = "folder", .size = sizeof(DIR *), .release = close_folder};

/* internal.list_folder(path): the names in it that are not hidden, or nil and the reason. */
static int l_list_folder(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  DIR **folder = olb_push_object(L, &folder_class);
  *folder = opendir(path);
  if (!*folder)
    return luaL_fileresult(L, false, path);
  lua_newtable(L);
  lua_Integer count = 0;
  for (const struct dirent *entry; (entry = readdir(*folder));) {
    if (entry->d_name[0] == '.')
      continue;
    lua_pushstring(L, entry->d_name);
    lua_rawseti(L, -2, ++count);
  }
  close_folder(folder);
  return 1;
}

/* internal.nearest(word, candidates): the string of the list that is spelt most like `word`,
 * and whether it is likely to be what was meant. */
static int l_nearest(lua_State *L) {
  ol_spelling spelling = {.wrong = luaL_checkstring(L, 1)};
  luaL_checktype(L, 2, LUA_TTABLE);
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) == LUA_TSTRING; i++) {
    ol_spelling_offer(&spelling, lua_tostring(L, -1));
    lua_pop(L, 1);
  }
  lua_pushstring(L, spelling.nearest);
  lua_pushboolean(L, ol_spelling_is_likely(&spelling));
  return 2;
}

/* internal.method_options(): for each built-in method, the set of its own options' names. */
static int l_method_options(lua_State *L) {
  lua_newtable(L);
  for (const ol_method *const *method = ol_methods; *method; method++) {
    lua_newtable(L);
    for (const ol_option *option = (*method)->options; option && option->name; option++) {
      lua_pushboolean(L, true);
      lua_setfield(L, -2, option->name);
    }
    lua_setfield(L, -2, (*method)->name);
  }
  return 1;
}

void olb_open_help(lua_State *L) {
  static const luaL_Reg functions[] = {{"list_folder", l_list_folder},
                                       {"nearest", l_nearest},
                                       {"method_options", l_method_options},
                                       {0}};
  olb_add_functions(L, "internal", functions, OLB_HAS_EFFECTS);
}
