/* Sparse matrices as Lua values. */
#pragma once

#include "bind/box.h"
#include "core/sparse.h"

/* Pushes an empty handle, which takes over one reference. Fill it before Lua code can see it. */
ol_sparse **olb_push_sparse(lua_State *L);
/* NULL if the value is something else. The matrix lives as long as the value, unless retained. */
ol_sparse *olb_test_sparse(lua_State *L, int index);
ol_sparse *olb_check_sparse(lua_State *L, int index);
