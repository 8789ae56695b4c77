/* A solver's checkpoints, with the parts of it that live in Lua. */
#include "bind/data/path.h"
#include "bind/module.h"
#include "bind/solve/solver.h"

#include <string.h>
#include <unistd.h>

static const char USER_STATE[] = "state.";

static void release_bundle(void *bundle) { ol_bundle_free(bundle); }

ol_bundle *olb_push_bundle(lua_State *L) {
  static const olb_class class = {
      .name = "bundle", .size = sizeof(ol_bundle), .release = release_bundle};
  return olb_push_object(L, &class);
}

/* Adds a kept value, spelled out, as a fact. */
static void describe_kept(lua_State *L, const olb_solver *solver, ol_bundle *bundle,
                          const char *name, const char *fact) {
  const char *text = "";
  if (olb_push_kept(L, solver, name) != LUA_TNIL) {
    olb_push_library(L, "optlua.solve.state", "describe");
    lua_insert(L, -2);
    lua_call(L, 1, 1);
    text = lua_tostring(L, -1);
  }
  ol_error err;
  olb_check(L, ol_checkpoint_add_text(bundle, fact, text, &err), &err);
  lua_pop(L, 1);
}

static ol_bundle *push_description(lua_State *L, const olb_solver *solver) {
  ol_bundle *bundle = olb_push_bundle(L);
  ol_error err;
  olb_check(L, ol_driver_describe(&solver->driver, bundle, &err), &err);
  describe_kept(L, solver, bundle, "metric_names", "list of metrics");
  describe_kept(L, solver, bundle, "user_settings", "method's own options");
  return bundle;
}

static void add_user_state(lua_State *L, const olb_solver *solver, ol_bundle *bundle) {
  olb_push_library(L, "optlua.solve.state", "to_tensors");
  olb_push_kept(L, solver, "user_state");
  lua_call(L, 1, 1);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 2)) {
    const ol_tensor *t = olb_check_tensor(L, -1);
    const char *name = lua_pushfstring(L, "%s%s", USER_STATE, lua_tostring(L, -2));
    ol_error err;
    olb_check(L, ol_bundle_add(bundle, name, t, &err), &err);
  }
  lua_pop(L, 1);
}

static void push_user_state(lua_State *L, const ol_bundle *bundle) {
  olb_push_library(L, "optlua.solve.state", "from_tensors");
  lua_newtable(L);
  for (int64_t i = 0; i < bundle->count; i++) {
    const ol_named_tensor *item = &bundle->items[i];
    if (strncmp(item->name, USER_STATE, strlen(USER_STATE)) != 0)
      continue;
    ol_tensor *t = olb_push_tensor(L);
    *t = ol_tensor_view(&item->tensor, &item->tensor.window);
    lua_setfield(L, -2, item->name + strlen(USER_STATE));
  }
  lua_call(L, 1, 1);
}

/* Raises on any failure but that of the file. */
static ol_status try_saving(lua_State *L, olb_solver *solver, const char *path, ol_error *err) {
  ol_bundle *bundle = push_description(L, solver);
  if (solver->user_defined)
    add_user_state(L, solver, bundle);
  olb_activity before = solver->activity;
  olb_enter(L);
  solver->activity = OLB_BUSY;
  ol_status status = ol_driver_add_state(&solver->driver, bundle, err);
  solver->activity = before;
  olb_check(L, status, err);
  status = ol_npz_save(path, bundle, err);
  ol_bundle_free(bundle);
  lua_pop(L, 1);
  return status;
}

void olb_save_solver(lua_State *L, olb_solver *solver, const char *path) {
  ol_error err;
  olb_check(L, try_saving(L, solver, olb_path_to_write(L, path), &err), &err);
}

void olb_restore_solver(lua_State *L, olb_solver *solver, const char *path) {
  const ol_bundle *expected = push_description(L, solver);
  ol_bundle *bundle = olb_push_bundle(L);
  ol_error err;
  olb_enter(L);
  solver->activity = OLB_BUSY;
  ol_status status = ol_checkpoint_load(path, expected, solver->driver.requests.lr, bundle, &err);
  solver->activity = OLB_IDLE;
  olb_check(L, status, &err);
  if (solver->user_defined)
    push_user_state(L, bundle);
  olb_enter(L);
  solver->activity = OLB_BUSY;
  status = ol_driver_restore(&solver->driver, bundle, path, &err);
  solver->activity = OLB_IDLE;
  olb_check(L, status, &err);
  if (solver->user_defined)
    olb_keep(L, solver, "user_state");
  ol_bundle_free(bundle);
  lua_pop(L, 2);
}

void olb_open_checkpoint(lua_State *L, olb_solver *solver) {
  const char *path = olb_path_to_read(L, solver->checkpoint);
  if (access(path, F_OK) == 0)
    olb_restore_solver(L, solver, path);
  if (solver->driver.run.outcome == OL_RUNNING)
    olb_save_solver(L, solver, solver->checkpoint);
  stat(olb_path_to_write(L, solver->checkpoint), &solver->saved);
}

/* Another run that was given the same name may have saved there since. */
static ol_status check_owner(lua_State *L, const olb_solver *solver, const char *path,
                             ol_error *err) {
  struct stat now;
  if (stat(path, &now) != 0 || !S_ISREG(now.st_mode) ||
      (now.st_ino == solver->saved.st_ino &&
       memcmp(&now.st_mtim, &solver->saved.st_mtim, sizeof now.st_mtim) == 0))
    return OL_OK;
  const ol_bundle *expected = push_description(L, solver);
  ol_bundle *found = olb_push_bundle(L);
  ol_status status = ol_checkpoint_load(path, expected, NULL, found, err);
  ol_bundle_free(found);
  lua_pop(L, 2);
  return status;
}

void olb_update_checkpoint(lua_State *L, olb_solver *solver) {
  const char *path = olb_path_to_write(L, solver->checkpoint);
  ol_error err;
  ol_status status = check_owner(L, solver, path, &err);
  if (status == OL_OK)
    status = try_saving(L, solver, path, &err);
  if (status == OL_OK) {
    stat(path, &solver->saved);
  } else if (status == OL_IO || status == OL_INVALID) {
    lua_pushfstring(L, "the run was not saved: %s", err.message);
    olb_give_notice(L);
  } else {
    olb_raise(L, &err);
  }
}
