/* Points: a number, a tensor, or a nested table of them, and their flat form. */
#pragma once

#include "bind/tensor.h"

/* The structure of a point. Leaves are in the order of their sorted keys. */
typedef struct {
  int64_t size;   /* unknowns */
  ol_dtype dtype; /* float32 if every leaf is, and otherwise float64 */
  int64_t leaf_count;
  int64_t entry_count;
  struct olb_entry *entries;
} olb_layout;

/* Pushes the layout of the point at `index`. The pointer lives as long as the pushed value. */
const olb_layout *olb_push_layout(lua_State *L, int index);

/* Flattens the point at `index` into `size` elements of `dtype`. It must have the layout's
 * structure and shapes; `what` names it in the error if not. */
void olb_read_point(lua_State *L, const olb_layout *layout, int index, const char *what,
                    ol_dtype dtype, void *flat);

/* Pushes a new point with a copy of `flat`, each leaf in its own type. */
void olb_push_point(lua_State *L, const olb_layout *layout, ol_dtype dtype, const void *flat);

/* Copies `flat` back into the point at `index`, in place. A bare number cannot be, and raises. */
void olb_write_point(lua_State *L, const olb_layout *layout, int index, ol_dtype dtype,
                     const void *flat);
