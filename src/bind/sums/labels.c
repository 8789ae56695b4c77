/* Finding and translating a classifier's labels, without temporaries as long as the data. */
#include "bind/module.h"
#include "bind/tensor.h"

enum { LABELS = 1 };

/* Pushes label `row` as the tensor's own `t[i]` would. */
static void push_label(lua_State *L, const ol_tensor *labels, int64_t row) {
  olb_push_element(L, labels->storage, labels->window.offset + row * labels->window.stride[0]);
}

/* Takes a vector without NaN, and gives the set of its values. */
static int l_label_set(lua_State *L) {
  const ol_tensor *labels = olb_check_tensor(L, LABELS);
  lua_newtable(L);
  for (int64_t row = 0, rows = ol_tensor_size(labels); row < rows; row++) {
    push_label(L, labels, row);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  return 1;
}

/* Takes a vector, a table from its values to integers, and a type. Gives the vector of those
 * integers, or nil and the first row that has none. */
static int l_recode(lua_State *L) {
  enum { CODES = 2, TYPE };
  const ol_tensor *labels = olb_check_tensor(L, LABELS);
  luaL_checktype(L, CODES, LUA_TTABLE);
  int64_t rows = ol_tensor_size(labels);
  const ol_tensor *codes =
      olb_new_tensor(L, olb_opt_dtype(L, TYPE, OL_FLOAT64), OL_VECTOR_SHAPE(rows));
  for (int64_t row = 0; row < rows; row++, lua_pop(L, 1)) {
    push_label(L, labels, row);
    if (lua_rawget(L, CODES) == LUA_TNIL) {
      lua_pushinteger(L, row + 1);
      return 2;
    }
    olb_store_element(L, -1, codes->storage, row);
  }
  return 1;
}

void olb_open_labels(lua_State *L) {
  static const luaL_Reg functions[] = {{"label_set", l_label_set}, {"recode", l_recode}, {0}};
  olb_add_functions(L, "internal", functions, OLB_PURE);
}
