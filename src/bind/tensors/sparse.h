/* Sparse matrices as Lua values. */
#pragma once

#include "bind/box.h"
#include "core/sparse.h"

/* Pushes an empty handle, which takes over one reference. Fill it before Lua code can see it. */
ol_sparse **olb_push_sparse(lua_State *L);
/* NULL if the value is something else. The matrix lives as long as the value, unless retained. */
ol_sparse *olb_test_sparse(lua_State *L, int index);
ol_sparse *olb_check_sparse(lua_State *L, int index);

ol_sparse *olb_push_sparse_copy(lua_State *L, const ol_sparse *a);
/* Pushes a copy of `a` whose products read input `position` of the recording in progress, so that
 * they replay on other matrices of its shape. */
void olb_push_sparse_input(lua_State *L, int position, const ol_sparse *a);

/* The methods that tensors have too, so that ol.sum(A) can hand over to them. */
int olb_sparse_dot(lua_State *L);
int olb_sparse_shape(lua_State *L);
int olb_sparse_slice(lua_State *L);
int olb_sparse_sum(lua_State *L);
int olb_sparse_take(lua_State *L);
int olb_sparse_transpose(lua_State *L);
