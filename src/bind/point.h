/* Points: a number, a tensor, or a nested table of them, and their flat form. */
#pragma once

#include "bind/tensor.h"

typedef enum { OLB_NUMBER, OLB_TENSOR, OLB_TABLE } olb_entry_kind;

/* One value in a point. A table's entry is followed by those of its children. */
typedef struct olb_entry {
  olb_entry_kind kind;
  ol_dtype dtype;
  int64_t children;
  ol_window window; /* a leaf's place in the flat form */
} olb_entry;

/* The structure of a point. Leaves are in the order of their sorted keys. */
typedef struct {
  int64_t size;   /* unknowns */
  ol_dtype dtype; /* float32 if every leaf is, and otherwise float64 */
  int64_t leaf_count;
  int64_t entry_count;
  olb_entry *entries;
} olb_layout;

/* Pushes the layout of the point at `index`. The pointer lives as long as the pushed value. */
const olb_layout *olb_push_layout(lua_State *L, int index);

/* Flattens the point at `index` into `size` elements of `dtype`. It must have the layout's
 * structure and shapes; `what` names it in the error if not. */
void olb_read_point(lua_State *L, const olb_layout *layout, int index, const char *what,
                    ol_dtype dtype, void *flat);

/* The same into a new vector, which it pushes. */
ol_tensor *olb_push_flat(lua_State *L, const olb_layout *layout, int index, const char *what,
                         ol_dtype dtype);

/* Pushes a new point with a copy of `flat`, each leaf in its own type. */
void olb_push_point(lua_State *L, const olb_layout *layout, ol_dtype dtype, const void *flat);

/* Copies `flat` back into the point at `index`, in place. A bare number cannot be, and raises. */
void olb_write_point(lua_State *L, const olb_layout *layout, int index, ol_dtype dtype,
                     const void *flat);

/* Whether the layouts at two stack slots have the same keys, shapes and types. */
bool olb_same_layout(lua_State *L, int a, int b);

typedef void olb_leaf_action(lua_State *L, const olb_entry *leaf, void *data);

/* Pushes a point whose leaves `push_leaf` pushes. */
void olb_build_point(lua_State *L, const olb_layout *layout, olb_leaf_action *push_leaf,
                     void *data);

/* Calls `visit` with each leaf of the point at `index` on top of the stack, after checking the
 * tables around it. If `visit` pushes a value, that replaces the leaf in its table. */
void olb_visit_point(lua_State *L, const olb_layout *layout, int index, const char *what,
                     olb_leaf_action *visit, void *data);

/* Raises unless a leaf of the point `what` has the shape that the layout gives it. */
void olb_check_leaf_shape(lua_State *L, const olb_entry *leaf, const ol_shape *shape,
                          const char *what);
