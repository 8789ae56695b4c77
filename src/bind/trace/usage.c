/* Reads the output of lua_dump, whose format (ldump.c) is the same in all of Lua 5.4.
 */
#include "bind/trace/usage.h"

#include "bind/box.h"
#include "bind/trace/instruction.h"

#include <string.h>

static const char usages_key;

static const char official[] = LUA_SIGNATURE "\x54"; /* its final 0 is the format's number */

enum { INTEGER_CONSTANT = 3, FLOAT_CONSTANT = 19, SHORT_STRING = 4, LONG_STRING = 20 };
enum { HEADER_BYTES = 16 + sizeof(lua_Integer) + sizeof(lua_Number), MOST_UPVALUES = 256 };

typedef struct {
  lua_State *L;
  const unsigned char *next;
  int usage;              /* a stack slot */
  olb_code_observer *see; /* may be NULL */
  void *data;
} reader;

static size_t read_size(reader *r) {
  size_t size = 0;
  for (bool last = false; !last; r->next++) {
    size = size << 7 | (*r->next & 0x7F);
    last = *r->next & 0x80;
  }
  return size;
}

/* Pushes a table of the constants, from 0: the strings and the numbers. */
static void push_constants(reader *r) {
  lua_newtable(r->L);
  for (size_t i = 0, count = read_size(r); i < count; i++) {
    unsigned tag = *r->next++;
    if (tag == SHORT_STRING || tag == LONG_STRING) {
      size_t length = read_size(r) - 1;
      lua_pushlstring(r->L, (const char *)r->next, length);
      r->next += length;
    } else if (tag == INTEGER_CONSTANT || tag == FLOAT_CONSTANT) {
      union {
        lua_Integer whole;
        lua_Number real;
      } number;
      memcpy(&number, r->next, sizeof number);
      r->next += sizeof number;
      lua_pushnumber(r->L, tag == FLOAT_CONSTANT ? number.real : (lua_Number)number.whole);
    } else {
      lua_pushboolean(r->L, false);
    }
    lua_rawseti(r->L, -2, (lua_Integer)i);
  }
}

/* Notes that all is reached below the path of `length` keys on top of the stack, and pops them. */
static void note_path(reader *r, int length) {
  lua_State *L = r->L;
  int first = lua_gettop(L) - length + 1;
  lua_pushvalue(L, r->usage);
  for (int key = first; key < first + length && lua_istable(L, -1); key++) {
    bool last = key == first + length - 1;
    lua_pushvalue(L, key);
    if (lua_rawget(L, -2) == LUA_TNIL || last) {
      lua_pop(L, 1);
      if (last)
        lua_pushboolean(L, true);
      else
        lua_newtable(L);
      lua_pushvalue(L, key);
      lua_pushvalue(L, -2);
      lua_rawset(L, -4);
    }
    lua_remove(L, -2);
  }
  lua_settop(L, first - 1);
}

/* `outermost` gives each upvalue's number in the function that was dumped, or 0 if it is a local of
 * one of them. The constants are on top of the stack. */
static void scan(reader *r, const unsigned char *code, size_t count, const int *outermost) {
  enum { LONGEST_PATH = 8 };
  lua_State *L = r->L;
  int constants = lua_gettop(L);
  for (size_t at = 0; at < count; at++) {
    olb_instruction now = olb_decode(code, (ptrdiff_t)at);
    if (olb_is_equality(now) &&
        (now.op != OLB_EQK || lua_rawgeti(L, constants, now.b) == LUA_TNUMBER)) {
      lua_pushboolean(L, true);
      lua_setfield(L, r->usage, "compares");
    }
    lua_settop(L, constants);
    int upvalue = now.op == OLB_SETTABUP                             ? outermost[now.a]
                  : now.op == OLB_GETUPVAL || now.op == OLB_GETTABUP ? outermost[now.b]
                                                                     : 0;
    if (!upvalue)
      continue;
    lua_pushinteger(L, upvalue);
    if (now.op != OLB_GETUPVAL)
      lua_rawgeti(L, constants, now.op == OLB_SETTABUP ? now.b : now.c);
    /* A field that at once overwrites its table's register is the only use of that table. */
    for (size_t ahead = at + 1; now.op != OLB_SETTABUP && ahead < at + LONGEST_PATH; ahead++) {
      olb_instruction next = olb_decode(code, (ptrdiff_t)ahead);
      if (next.op != OLB_GETFIELD || next.a != now.a || next.b != now.a)
        break;
      lua_rawgeti(L, constants, next.c);
    }
    note_path(r, lua_gettop(L) - constants);
  }
}

static void read_function(reader *r, const int *of_parent) {
  enum { NUMBERS_BEFORE_CODE = 3, BYTES_BEFORE_CODE = 3, DEBUG_LISTS = 4 };
  luaL_checkstack(r->L, LUA_MINSTACK, NULL);
  for (int i = 0; i < NUMBERS_BEFORE_CODE; i++) /* no source, and two lines */
    read_size(r);
  const unsigned char *first = r->next;
  r->next += BYTES_BEFORE_CODE;
  size_t length = read_size(r);
  const unsigned char *code = r->next;
  r->next += length * sizeof(uint32_t);
  push_constants(r);
  const unsigned char *upvalues = r->next;
  int outermost[MOST_UPVALUES] = {0};
  for (size_t i = 0, count = read_size(r); i < count; i++, r->next += 3) /* local?, which, kind */
    outermost[i] = !of_parent ? (int)i + 1 : r->next[0] ? 0 : of_parent[r->next[1]];
  if (r->see) /* where the outermost finds its upvalues depends on the code around it */
    r->see(first, (size_t)((of_parent ? r->next : upvalues) - first), r->data);
  scan(r, code, length, outermost);
  if (of_parent)
    lua_pop(r->L, 1);
  else
    lua_setfield(r->L, r->usage, "constants");
  for (size_t children = read_size(r); children > 0; children--)
    read_function(r, outermost);
  r->next += DEBUG_LISTS; /* each is empty */
}

typedef struct {
  luaL_Buffer buffer;
  bool started; /* a buffer must start above the function that is dumped */
} dump;

static int write_chunk(lua_State *L, const void *bytes, size_t count, void *data) {
  dump *out = data;
  if (!out->started)
    luaL_buffinit(L, &out->buffer);
  out->started = true;
  luaL_addlstring(&out->buffer, bytes, count);
  return 0;
}

void olb_push_usage_seeing(lua_State *L, int index, olb_code_observer *see, void *data) {
  index = lua_absindex(L, index);
  lua_newtable(L);
  int usage = lua_gettop(L);
  dump out;
  out.started = false;
  lua_pushvalue(L, index);
  lua_dump(L, write_chunk, &out, true);
  luaL_pushresult(&out.buffer);
  size_t length;
  const unsigned char *bytes = (const unsigned char *)lua_tolstring(L, -1, &length);
  reader r = {L, bytes + HEADER_BYTES, usage, see, data};
  if (length > HEADER_BYTES && memcmp(bytes, official, sizeof official) == 0)
    read_function(&r, NULL);
  if (r.next != bytes + length)
    olb_error(L, OLB_UNKNOWN_LUA);
  lua_settop(L, usage);
}

void olb_push_usage(lua_State *L, int index) {
  index = lua_absindex(L, index);
  olb_push_registry_table(L, &usages_key, "k");
  int cache = lua_gettop(L);
  lua_pushvalue(L, index);
  if (lua_rawget(L, cache) == LUA_TNIL) {
    lua_pop(L, 1);
    olb_push_usage_seeing(L, index, NULL, NULL);
    lua_pushvalue(L, index);
    lua_pushvalue(L, -2);
    lua_rawset(L, cache);
  }
  lua_remove(L, cache);
}
