/* The module inside a host's own interpreter, whose allocator it stands in front of. */
#include "bind/module.h"
#include "core/memory.h"

#include <lualib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* A host's allocator that counts the bytes it has out, and may stand in front of another. */
typedef struct {
  lua_Alloc next;
  void *data;
  int64_t bytes;
} counter;

static void *count(void *self, void *block, size_t old_bytes, size_t bytes) {
  counter *c = self;
  c->bytes += (int64_t)bytes - (block ? (int64_t)old_bytes : 0);
  if (c->next)
    return c->next(c->data, block, old_bytes, bytes);
  if (bytes > 0)
    return realloc(block, bytes);
  free(block);
  return NULL;
}

static lua_State *open_interpreter(counter *c) {
  lua_State *L = lua_newstate(count, c);
  luaL_openlibs(L);
  luaL_requiref(L, "ol", luaopen_optlua_core, true);
  return L;
}

static double number_from(lua_State *L, const char *code) {
  if (luaL_dostring(L, code) != LUA_OK)
    fail_msg("%s", lua_tostring(L, -1));
  return lua_tonumber(L, -1);
}

static const char sum_to_5000[] =
    "local t = ol.zeros(3) for i = 1, 5000 do t = t:slice(1, 3) + i end return t[2]";

static void closing_frees_everything(void **state) {
  (void)state;
  counter c = {0};
  lua_State *L = open_interpreter(&c);
  assert_true(number_from(L, sum_to_5000) == 12502500);
  number_from(L, "late = setmetatable({}, {__gc = function() made = ol.ones(1000):copy() end})");
  lua_close(L);
  assert_int_equal(c.bytes, 0);
  assert_int_equal(ol_memory_in_use(), 0);
}

static void a_later_allocator_may_stand_in_front(void **state) {
  (void)state;
  counter first = {0}, later = {0};
  lua_State *L = open_interpreter(&first);
  later.next = lua_getallocf(L, &later.data);
  lua_setallocf(L, count, &later);
  assert_true(number_from(L, sum_to_5000) == 12502500);
  lua_close(L);
  assert_int_equal(first.bytes, 0);
  assert_int_equal(ol_memory_in_use(), 0);
}

static void other_values_of_any_size_are_left_alone(void **state) {
  (void)state;
  counter c = {0};
  lua_State *L = open_interpreter(&c);
  assert_true(number_from(L, "local kept = ol.ones(7) "
                             "for n = 1, 400 do "
                             "  local _, _ = ('\\255'):rep(n), kept:slice(2) collectgarbage() "
                             "end "
                             "return kept:sum()") == 7);
  lua_close(L);
  assert_int_equal(c.bytes, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(closing_frees_everything),
                                     cmocka_unit_test(a_later_allocator_may_stand_in_front),
                                     cmocka_unit_test(other_values_of_any_size_are_left_alone)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
