/* Tensors as text: Lua's own list syntax, with columns lined up and the middle of long ones left
 * out. */
#include "bind/tensors/methods.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_SHOWN = 200, EDGE = 3, LINE_WIDTH = 100, INDENT = sizeof "tensor" - 1 };

typedef struct {
  const ol_tensor *t;
  bool abridged;
  int width;        /* of the widest element */
  luaL_Buffer *out; /* NULL while the width is measured */
} printer;

static void add(const printer *p, const char *text) {
  if (p->out)
    luaL_addstring(p->out, text);
}

static void new_line(const printer *p, int indent) {
  add(p, ",\n");
  while (indent-- > 0)
    add(p, " ");
}

static void add_element(printer *p, int64_t position) {
  char text[48];
  int width = ol_tensor_shape(p->t)->rank > 1 ? p->width : 0;
  ol_tensor element = {p->t->storage, {.offset = position}};
  double value = ol_tensor_get(&element, 0);
  int length = ol_tensor_dtype(p->t) == OL_INT64 ? snprintf(text, sizeof text, "%*" PRId64, width,
                                                            *(int64_t *)ol_tensor_data(&element))
               : value != value                  ? snprintf(text, sizeof text, "%*s", width, "nan")
                                : snprintf(text, sizeof text, "%*.6g", width, value);
  p->width = (int)ol_max(p->width, length);
  add(p, text);
}

static void add_part(printer *p, int dim, int64_t position) {
  const ol_window *window = &p->t->window;
  if (dim == window->shape.rank) {
    add_element(p, position);
    return;
  }
  int64_t length = window->shape.dim[dim], shown = 0;
  bool last = dim == window->shape.rank - 1;
  int64_t per_line = last ? ol_max((LINE_WIDTH - INDENT - dim - 1) / (p->width + 2), 1) : 1;
  add(p, "{");
  for (int64_t i = 0; i < length; i++, shown++) {
    if (shown && shown % per_line == 0)
      new_line(p, INDENT + dim + 1);
    else if (shown)
      add(p, ", ");
    if (p->abridged && i == EDGE && length > 2 * EDGE + 1) {
      add(p, "...");
      i = length - EDGE - 1;
    } else {
      add_part(p, dim + 1, position + i * window->stride[dim]);
    }
  }
  add(p, "}");
}

static int l_tostring(lua_State *L) {
  olb_peek(L, 1, OLB_IN_TEXT);
  if (olb_is_scalar(L, 1)) {
    luaL_tolstring(L, 1, NULL);
    return 1;
  }
  const ol_tensor *t = olb_check_tensor(L, 1);
  printer p = {.t = t, .abridged = ol_tensor_size(t) > MOST_SHOWN || ol_tensor_size(t) == 0};
  add_part(&p, 0, t->window.offset);
  luaL_Buffer text;
  luaL_buffinit(L, p.out = &text);
  add(&p, "tensor");
  add_part(&p, 0, t->window.offset);
  if (p.abridged) {
    add(&p, " of shape ");
    add(&p, ol_shape_text(ol_tensor_shape(t)).text);
  }
  if (ol_tensor_dtype(t) != OL_FLOAT64) {
    add(&p, " as ");
    add(&p, ol_dtype_names[ol_tensor_dtype(t)]);
  }
  luaL_pushresult(&text);
  return 1;
}

static int l_concat(lua_State *L) {
  for (int index = 1; index <= 2; index++) {
    if (!lua_isstring(L, index) && !olb_is_scalar(L, index) && !olb_test_tensor(L, index))
      olb_error(L, "attempt to concatenate a %s value", olb_type_name(L, index));
    luaL_tolstring(L, index, NULL);
  }
  lua_concat(L, 2);
  return 1;
}

void olb_open_tensor_print(lua_State *L) {
  static const luaL_Reg text[] = {{"__tostring", l_tostring}, {"__concat", l_concat}, {0}};
  olb_add_metamethods(L, &olb_tensor_class, text);
  olb_add_metamethods(L, &olb_traced_number_class, text);
}
