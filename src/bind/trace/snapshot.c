#include "bind/trace/snapshot.h"

#include "bind/tensor.h"
#include "bind/trace/usage.h"

#include <stdio.h>
#include <string.h>

enum { MOST_PRINTS = 1 << 23, DEEPEST_INHERITANCE = 16 };

/* A value's identity: its type, and its bits or its address. */
typedef struct olb_print {
  uint64_t bits;
  int64_t type;
} print;

/* Something to look at again. `object` and `key` are positions in the snapshot's user value. */
typedef struct olb_watch {
  enum {
    TABLE,    /* its metatable, then each key and value */
    FIELD,    /* the table's metatable, then the value at `key` */
    UPVALUE,  /* the value of upvalue number `key` */
    USERDATA, /* its metatable */
    TENSOR,   /* its version */
    FUNCTION  /* nothing itself: its upvalues are watched */
  } kind;
  int32_t object, key;
  int32_t first, count; /* in `prints` */
} watch;

static print print_of(lua_State *L, int index) {
  print p = {0, lua_type(L, index)};
  if (p.type == LUA_TNUMBER && lua_isinteger(L, index)) {
    p = (print){(uint64_t)lua_tointeger(L, index), LUA_NUMTYPES};
  } else if (p.type == LUA_TNUMBER) {
    double value = lua_tonumber(L, index);
    memcpy(&p.bits, &value, sizeof value);
  } else {
    p.bits = p.type == LUA_TBOOLEAN ? (uint64_t)lua_toboolean(L, index)
                                    : (uintptr_t)lua_topointer(L, index);
  }
  return p;
}

/* Gets the value on top of the stack, or the version of a tensor. False ends the look. */
typedef bool observer(lua_State *L, void *data);

/* Shows `see` each value that a watch covers. Taking and comparing both go through here. */
static inline __attribute__((always_inline)) bool look(lua_State *L, int objects, watch w,
                                                       observer *see, void *data) {
  int object = lua_gettop(L) + 1;
  lua_rawgeti(L, objects, w.object);
  if (w.kind == UPVALUE)
    lua_getupvalue(L, object, w.key);
  else if (w.kind == TENSOR)
    lua_pushinteger(L, (lua_Integer)olb_test_tensor_box(L, object)->storage->version);
  else if (!lua_getmetatable(L, object))
    lua_pushnil(L);
  bool going = see(L, data);
  if (going && w.kind == FIELD) {
    lua_rawgeti(L, objects, w.key);
    lua_rawget(L, object);
    going = see(L, data);
  }
  if (going && w.kind == TABLE)
    for (lua_pushnil(L); going && lua_next(L, object);) {
      going = see(L, data);
      lua_pop(L, 1);
      going = going && see(L, data);
    }
  lua_settop(L, object - 1);
  return going;
}

typedef struct {
  lua_State *L;
  olb_snapshot *snapshot;
  int objects, seen; /* stack slots */
  int32_t object_count;
  bool follows; /* whether all that an observed value holds is in reach */
} walk;

static void reserve(walk *w, void *array, int64_t needed, size_t size) {
  ol_error err;
  olb_check(w->L, ol_reserve(array, needed, size, &err), &err);
}

/* An object that is kept alive cannot give its address to another. */
static int32_t keep(walk *w, int index) {
  lua_pushvalue(w->L, index);
  lua_rawseti(w->L, w->objects, ++w->object_count);
  return w->object_count;
}

static void add_watch(walk *w, watch item) {
  reserve(w, &w->snapshot->watches, w->snapshot->watch_count + 1, sizeof item);
  w->snapshot->watches[w->snapshot->watch_count++] = item;
}

/* Queues all of the value on top of the stack. */
static void reach(walk *w) {
  lua_State *L = w->L;
  int type = lua_type(L, -1);
  if (type != LUA_TTABLE && type != LUA_TFUNCTION && type != LUA_TUSERDATA)
    return;
  lua_pushvalue(L, -1);
  bool seen = lua_rawget(L, w->seen) != LUA_TNIL;
  lua_pop(L, 1);
  if (seen)
    return;
  lua_pushvalue(L, -1);
  lua_pushboolean(L, true);
  lua_rawset(L, w->seen);
  add_watch(w, (watch){.kind = type == LUA_TTABLE       ? TABLE
                               : type == LUA_TFUNCTION  ? FUNCTION
                               : olb_test_tensor(L, -1) ? TENSOR
                                                        : USERDATA,
                       .object = keep(w, -1)});
}

static bool take_print(lua_State *L, void *data) {
  walk *w = data;
  olb_snapshot *snapshot = w->snapshot;
  snapshot->too_large |= snapshot->print_count >= MOST_PRINTS;
  reserve(w, &snapshot->prints, snapshot->print_count + 1, sizeof(print));
  snapshot->prints[snapshot->print_count++] = print_of(L, -1);
  if (lua_type(L, -1) >= LUA_TSTRING)
    keep(w, -1);
  if (w->follows)
    reach(w);
  return !snapshot->too_large;
}

static void take_watch(walk *w, int64_t position, bool follows) {
  int32_t first = (int32_t)w->snapshot->print_count;
  w->follows = follows;
  look(w->L, w->objects, w->snapshot->watches[position], take_print, w);
  w->snapshot->watches[position].first = first;
  w->snapshot->watches[position].count = (int32_t)w->snapshot->print_count - first;
}

static void watch_now(walk *w, watch item) {
  add_watch(w, item);
  take_watch(w, w->snapshot->watch_count - 1, false);
}

static void reach_used(walk *w, int usage, int depth);

/* Watches one field of a table, and where a metatable would look for it if it is missing. */
static void reach_field(walk *w, int table, int key, int usage, int depth) {
  lua_State *L = w->L;
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  watch_now(w, (watch){.kind = FIELD, .object = keep(w, table), .key = keep(w, key)});
  lua_pushvalue(L, key);
  if (lua_rawget(L, table) != LUA_TNIL) {
    reach_used(w, usage, depth);
  } else if (lua_getmetatable(L, table)) {
    for (int writing = 0; writing < 2; writing++) {
      lua_pushstring(L, writing ? "__newindex" : "__index");
      watch_now(w, (watch){.kind = FIELD, .object = keep(w, top + 2), .key = keep(w, -1)});
      int type = lua_rawget(L, top + 2);
      if (type == LUA_TTABLE && depth < DEEPEST_INHERITANCE) {
        reach_field(w, top + 3, key, usage, depth + 1);
      } else if (type != LUA_TNIL) {
        lua_pushvalue(L, table);
        reach(w);
      }
      lua_settop(L, top + 2);
    }
  }
  lua_settop(L, top);
}

/* Queues what the entry at `usage` (see usage.h) reaches of the value on top of the stack. */
static void reach_used(walk *w, int usage, int depth) {
  lua_State *L = w->L;
  int value = lua_gettop(L);
  if (lua_istable(L, usage) && lua_istable(L, value))
    for (lua_pushnil(L); lua_next(L, usage); lua_pop(L, 1))
      reach_field(w, value, value + 1, value + 2, depth);
  else if (!lua_isnil(L, usage))
    reach(w);
}

static void reach_upvalues(walk *w, int32_t object) {
  lua_State *L = w->L;
  int function = lua_gettop(L) + 1;
  lua_rawgeti(L, w->objects, object);
  bool in_lua = !lua_iscfunction(L, function);
  if (in_lua) {
    olb_push_usage(L, function);
    w->snapshot->compares |= lua_getfield(L, function + 1, "compares") != LUA_TNIL;
  }
  for (int n = 1; lua_settop(L, function + 1), lua_getupvalue(L, function, n); n++) {
    watch_now(w, (watch){.kind = UPVALUE, .object = object, .key = n});
    if (in_lua)
      lua_rawgeti(L, function + 1, n);
    else
      lua_pushboolean(L, true);
    lua_insert(L, -2);
    reach_used(w, function + 2, 0);
  }
  lua_settop(L, function - 1);
}

/* Any function reaches what the user has added in Lua to the table on top of the stack: a
 * metatable of strings or tensors, or its methods. It pops the table. */
static void reach_extensions(walk *w, int depth) {
  lua_State *L = w->L;
  int table = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushboolean(L, true);
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, table + 2))
    if (lua_isfunction(L, -1) && !lua_iscfunction(L, -1))
      reach_field(w, table, table + 2, table + 1, 0);
    else if (lua_istable(L, -1) && depth == 0)
      reach_extensions(w, 1);
  lua_settop(L, table - 1);
}

/* Strings have a metatable, and debug.setmetatable gives one to the other types. */
static void reach_basic_types(walk *w) {
  lua_State *L = w->L;
  int top = lua_gettop(L);
  lua_pushliteral(L, "");
  lua_pushinteger(L, 0);
  lua_pushboolean(L, false);
  lua_pushnil(L);
  lua_pushcfunction(L, lua_error);
  for (; lua_gettop(L) > top; lua_pop(L, 1))
    if (lua_getmetatable(L, -1))
      reach_extensions(w, 0);
}

static void release_snapshot(void *object) {
  olb_snapshot *snapshot = object;
  ol_free(snapshot->watches);
  ol_free(snapshot->prints);
}

static const olb_class snapshot_class = {.name = "snapshot",
                                         .size = sizeof(olb_snapshot),
                                         .user_values = 1,
                                         .release = release_snapshot};

const olb_snapshot *olb_push_snapshot(lua_State *L, int first, int count) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  olb_snapshot *snapshot = olb_push_object(L, &snapshot_class);
  walk w = {L, snapshot, .objects = lua_gettop(L) + 1, .seen = lua_gettop(L) + 2};
  lua_newtable(L);
  lua_newtable(L);
  for (int index = first; index < first + count; index++) {
    lua_pushvalue(L, index);
    reach(&w);
    lua_pop(L, 1);
  }
  olb_push_metatable(L, &olb_tensor_class);
  reach_extensions(&w, 0);
  reach_basic_types(&w);
  for (int64_t i = 0; i < snapshot->watch_count && !snapshot->too_large; i++) {
    watch item = snapshot->watches[i];
    if (item.kind == FUNCTION)
      reach_upvalues(&w, item.object);
    else if (item.count == 0)
      take_watch(&w, i, true);
  }
  lua_pop(L, 1);
  lua_setiuservalue(L, -2, 1);
  return snapshot;
}

typedef struct {
  const print *next, *end;
} comparison;

static inline bool match_print(lua_State *L, void *data) {
  comparison *c = data;
  print now = print_of(L, -1);
  if (c->next == c->end || c->next->bits != now.bits || c->next->type != now.type)
    return false;
  c->next++;
  return true;
}

static void describe(lua_State *L, int objects, watch w, char *what, size_t room) {
  lua_rawgeti(L, objects, w.kind == FIELD ? w.key : w.object);
  if (w.kind == FIELD)
    snprintf(what, room, "it changes the global or field '%s'", lua_tostring(L, -1));
  else if (w.kind == UPVALUE)
    snprintf(what, room, "it changes the upvalue '%s'", lua_getupvalue(L, -1, w.key));
  else
    snprintf(what, room, "it changes a %s outside itself", w.kind == TENSOR ? "tensor" : "table");
}

bool olb_snapshot_holds(lua_State *L, int index, char *what, size_t room) {
  const olb_snapshot *snapshot = lua_touserdata(L, index);
  if (snapshot->too_large) {
    if (what)
      snprintf(what, room, "it can reach more than %d Lua values; keep data in tensors",
               MOST_PRINTS / 2);
    return false;
  }
  lua_getiuservalue(L, index, 1);
  int objects = lua_gettop(L);
  bool holds = true;
  for (int64_t i = 0; holds && i < snapshot->watch_count; i++) {
    watch w = snapshot->watches[i];
    if (w.kind == FUNCTION)
      continue;
    comparison c = {snapshot->prints + w.first, snapshot->prints + w.first + w.count};
    holds = look(L, objects, w, match_print, &c) && c.next == c.end;
    if (!holds && what)
      describe(L, objects, w, what, room);
  }
  lua_settop(L, objects - 1);
  return holds;
}
