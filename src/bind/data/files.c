/* ol.load, ol.save and ol.load_libsvm. */
#include "bind/data/path.h"
#include "bind/module.h"
#include "bind/options.h"
#include "bind/tensor.h"
#include "bind/tensors/sparse.h"
#include "io/csv.h"
#include "io/formats.h"
#include "io/libsvm.h"
#include "io/market.h"
#include "io/npy.h"
#include "io/output.h"

#include <stdlib.h>
#include <string.h>

static void release_contents(void *contents) { ol_contents_release(contents); }

static const olb_class contents_class = {
    .name = "file contents", .size = sizeof(ol_contents), .release = release_contents};

/* These leave `*from` empty, so that the memory lives no longer than the pushed value. */
static void move_tensor(lua_State *L, ol_tensor *from) {
  ol_tensor *to = olb_push_tensor(L);
  *to = *from;
  from->storage = NULL;
  olb_unwrap_scalar(L);
}

static void move_sparse(lua_State *L, ol_sparse **from) {
  ol_sparse **to = olb_push_sparse(L);
  *to = *from;
  *from = NULL;
}

static int l_load(lua_State *L) {
  const char *path = olb_check_path(L, 1);
  olb_read_options(L, 2, NULL, NULL);
  ol_contents *contents = olb_push_object(L, &contents_class);
  ol_error err;
  if (ol_load(olb_path_to_read(L, path), contents, &err) != OL_OK) {
    ol_contents_release(contents);
    olb_raise(L, &err);
  }
  if (contents->sparse) {
    move_sparse(L, &contents->sparse);
  } else if (contents->format != OL_NPZ) {
    move_tensor(L, &contents->tensor);
  } else {
    lua_newtable(L);
    for (int64_t i = 0; i < contents->bundle.count; i++) {
      ol_named_tensor *item = &contents->bundle.items[i];
      if (lua_getfield(L, -1, item->name) != LUA_TNIL)
        olb_error(L, "load: %.250s: it holds two arrays named '%.100s'", path, item->name);
      lua_pop(L, 1);
      move_tensor(L, &item->tensor);
      lua_setfield(L, -2, item->name);
    }
  }
  return 1;
}

static bool has_named_fields(lua_State *L, int index) {
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    if (lua_type(L, -2) != LUA_TNUMBER) {
      lua_pop(L, 2);
      return true;
    }
  return false;
}

/* The value on top of the stack as a tensor. `what` names it in errors. */
static const ol_tensor *check_savable(lua_State *L, const char *what) {
  int index = lua_gettop(L);
  if (olb_test_sparse(L, index))
    olb_error(L, "save: %s is a sparse matrix; save it as .mtx, or save its todense()", what);
  if (lua_istable(L, index) && has_named_fields(L, index))
    olb_error(L,
              "save: %s is a table with named fields; an .npz file holds one such table, of "
              "tensors and numbers (ol.flatten makes one vector of a nested point)",
              what);
  if (!lua_istable(L, index) && lua_type(L, index) != LUA_TNUMBER && !olb_test_tensor(L, index))
    olb_error(L, "save: %s must be a tensor, a number or a list of numbers, got %s", what,
              luaL_typename(L, index));
  if (!lua_isinteger(L, index))
    return olb_check_tensor(L, index);
  const ol_tensor *t = olb_new_tensor(L, OL_INT64, OL_SCALAR_SHAPE);
  olb_store_element(L, index, t->storage, 0);
  return t;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const ol_named_tensor *)a)->name, ((const ol_named_tensor *)b)->name);
}

static void save_bundle(lua_State *L, const char *path) {
  if (!lua_istable(L, 2))
    olb_type_error(L, 2, "a table of named tensors for an .npz file, such as {x = x}");
  ol_bundle *bundle = &((ol_contents *)olb_push_object(L, &contents_class))->bundle;
  ol_error err;
  for (lua_pushnil(L); lua_next(L, 2); lua_settop(L, 4)) {
    if (lua_type(L, 4) != LUA_TSTRING || strlen(lua_tostring(L, 4)) != lua_rawlen(L, 4))
      olb_error(L, "save: the keys of an .npz file must be names, as in {x = x}, but one is a %s",
                lua_type(L, 4) == LUA_TSTRING ? "string with a zero byte" : luaL_typename(L, 4));
    const char *name = lua_tostring(L, 4), *what = lua_pushfstring(L, "the field '%s'", name);
    lua_pushvalue(L, 5);
    olb_check(L, ol_bundle_add(bundle, name, check_savable(L, what), &err), &err);
  }
  /* So that equal tables give equal files. */
  if (bundle->count)
    qsort(bundle->items, (size_t)bundle->count, sizeof *bundle->items, compare_names);
  ol_status status = ol_npz_save(path, bundle, &err);
  ol_bundle_free(bundle);
  olb_check(L, status, &err);
}

static int l_save(lua_State *L) {
  static ol_writer *const writers[] = {[OL_NPY] = ol_npy_write,
                                       [OL_MARKET] = ol_market_write_dense,
                                       [OL_CSV] = ol_csv_write_numbers};
  const char *path = olb_check_path(L, 1);
  olb_read_options(L, 3, NULL, NULL);
  lua_settop(L, 2);
  bool packed;
  ol_format format = ol_format_of_name(path, &packed);
  if (packed || format >= OL_COUNT(writers))
    olb_error(L, "save: %.250s: the name must end in .npy, .npz, .mtx or .csv", path);
  path = olb_path_to_write(L, path);
  const ol_sparse *sparse = olb_test_sparse(L, 2);
  ol_error err;
  if (format == OL_NPZ)
    save_bundle(L, path);
  else if (format == OL_MARKET && sparse)
    olb_check(L, ol_write_file(path, ol_market_write_sparse, sparse, &err), &err);
  else
    olb_check(L, ol_write_file(path, writers[format], check_savable(L, "the value"), &err), &err);
  return 0;
}

static void release_libsvm(void *data) { ol_libsvm_release(data); }

static int l_load_libsvm(lua_State *L) {
  static const olb_class class = {
      .name = "file contents", .size = sizeof(ol_libsvm), .release = release_libsvm};
  static const ol_option options[] = {
      OL_INTEGER(ol_libsvm, features, -1, OL_NON_NEGATIVE),
      OL_BOOLEAN(ol_libsvm, zero_based, false),
      {0},
  };
  const char *path = olb_check_path(L, 1);
  lua_settop(L, 2);
  ol_libsvm *data = olb_push_object(L, &class);
  olb_read_options(L, 2, options, data);
  ol_error err;
  if (ol_read_file(olb_path_to_read(L, path), ol_libsvm_parse, data, &err) != OL_OK) {
    ol_libsvm_release(data);
    olb_raise(L, &err);
  }
  move_sparse(L, &data->matrix);
  move_tensor(L, &data->labels);
  return 2;
}

/* internal.write_file(path, text) replaces the file atomically. */
static int l_write_file(lua_State *L) {
  const char *path = olb_check_path(L, 1);
  size_t size;
  const char *text = luaL_checklstring(L, 2, &size);
  ol_error err;
  if (ol_write_bytes(olb_path_to_write(L, path), text, size, &err) != OL_OK)
    olb_error(L, "%s", err.message);
  return 0;
}

void olb_open_files(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"load", l_load}, {"save", l_save}, {"load_libsvm", l_load_libsvm}, {0}};
  static const luaL_Reg internal[] = {
      {"write_file", l_write_file}, {"redirect_paths", olb_redirect_paths}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
  olb_add_functions(L, "internal", internal, OLB_HAS_EFFECTS);
}
