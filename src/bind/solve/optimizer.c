/* ol.optimizer: an update rule for the user's own loop. */
#include "bind/data/path.h"
#include "bind/module.h"
#include "bind/options.h"
#include "bind/problems/prox.h"
#include "bind/solve/schedule.h"
#include "bind/solve/solver.h"
#include "solve/rule.h"

#include <inttypes.h>
#include <string.h>

enum { KEPT_LR = 1, KEPT_CONSTRAINT, KEPT_LAYOUT, KEPT_PROX };

/* What the first step or a checkpoint brings into being. */
typedef struct {
  ol_updater updater;
  ol_state state;
  ol_pool pool;
  int64_t iteration;
} progress;

typedef struct {
  const ol_method *method;
  ol_updater options;
  const ol_schedule *lr;
  bool constrained, busy;
  progress *made;

  /* Set by the first step. */
  const olb_layout *layout;
  const ol_prox *prox;
  const ol_tensor **leaves; /* x's, then g's */
  char *flat;               /* x, then g, where they cannot be used in place */
} optimizer;

static const olb_class optimizer_class;

static void release_progress(progress *made) {
  if (made)
    ol_pool_free(&made->pool);
  ol_free(made);
}

static ol_status start_progress(const optimizer *self, int64_t n, ol_dtype dtype, progress **made,
                                ol_error *err) {
  progress *fresh = *made = ol_alloc_zero(1, sizeof *fresh, err);
  if (!fresh)
    return OL_NO_MEMORY;
  fresh->updater = self->options;
  fresh->state = (ol_state){.pool = &fresh->pool, .scope = self->method->name};
  ol_state_keep(&fresh->state, "iteration", OL_INT64, 1, &fresh->iteration);
  ol_updater_start(&fresh->updater, self->method->rule, n, dtype, self->constrained, &fresh->state);
  return ol_pool_check(&fresh->pool, err);
}

/* Keeps the new progress if `status` is fine, and otherwise raises. */
static void adopt(lua_State *L, optimizer *self, progress *fresh, ol_status status,
                  const ol_error *err) {
  release_progress(status == OL_OK ? self->made : fresh);
  olb_check(L, status, err);
  self->made = fresh;
}

/* Projections and penalties work in float64. */
static ol_dtype dtype_for(const optimizer *self, const olb_layout *layout) {
  return self->constrained ? OL_FLOAT64 : layout->dtype;
}

static void check_fit(lua_State *L, const optimizer *self, int64_t n, ol_dtype dtype,
                      const olb_layout *layout) {
  if (n != layout->size || dtype != dtype_for(self, layout))
    olb_error(L, "the checkpoint is of %" PRId64 " unknowns in %s, but x has %" PRId64 " in %s", n,
              ol_dtype_names[dtype], layout->size, ol_dtype_names[layout->dtype]);
}

static void meet_point(lua_State *L, optimizer *self) {
  const olb_layout *layout = olb_push_layout(L, 2);
  if (layout->entries[0].kind == OLB_NUMBER)
    olb_error(L, "a Lua number cannot be updated in place; put it in a tensor or a table");
  lua_getiuservalue(L, 1, KEPT_CONSTRAINT);
  self->prox = olb_push_prox_option(L, lua_gettop(L), 0, lua_gettop(L) - 1, 0);
  lua_setiuservalue(L, 1, KEPT_PROX);
  lua_pop(L, 1);
  lua_setiuservalue(L, 1, KEPT_LAYOUT);
  ol_error err;
  if (self->prox)
    olb_check(L, ol_method_check_prox(self->method, self->prox, &err), &err);
  if (self->made) {
    check_fit(L, self, self->made->updater.n, self->made->updater.dtype, layout);
  } else {
    progress *fresh;
    ol_status status = start_progress(self, layout->size, dtype_for(self, layout), &fresh, &err);
    adopt(L, self, fresh, status, &err);
  }
  olb_check(L, ol_reserve(&self->leaves, 2 * layout->leaf_count, sizeof(void *), &err), &err);
  self->layout = layout;
}

typedef struct {
  const ol_tensor **next;
  ol_dtype dtype;
  bool in_place;
} gathering;

static void gather_leaf(lua_State *L, const olb_entry *leaf, void *data) {
  gathering *found = data;
  const ol_tensor *t = *found->next++ = olb_test_tensor(L, -1);
  found->in_place = found->in_place && t && !t->storage->traced &&
                    ol_tensor_dtype(t) == found->dtype && ol_window_is_dense(&t->window) &&
                    ol_shape_equal(ol_tensor_shape(t), &leaf->window.shape);
}

/* Whether every leaf of x and g is a dense tensor of the state's type. */
static bool gather_leaves(lua_State *L, optimizer *self) {
  const olb_layout *layout = self->layout;
  gathering found = {self->leaves, self->made->updater.dtype, !self->prox};
  for (int index = 2; index <= 3; index++)
    if (layout->entries[0].kind == OLB_TABLE) {
      olb_visit_point(L, layout, index, index == 2 ? "x" : "the gradient", gather_leaf, &found);
    } else {
      lua_pushvalue(L, index);
      gather_leaf(L, layout->entries, &found);
      lua_pop(L, 1);
    }
  return found.in_place;
}

static uint64_t sum_of_versions(const ol_tensor *const *leaves, int64_t count) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < count; i++)
    sum += leaves[i]->storage->version;
  return sum;
}

/* Readies x's leaves for writing, and says whether that has left all of g's alone. */
static bool claim_leaves(lua_State *L, const optimizer *self) {
  int64_t count = self->layout->leaf_count;
  uint64_t before = sum_of_versions(self->leaves + count, count);
  ol_error err;
  for (int64_t i = 0; i < count; i++)
    olb_check(L, ol_tensor_will_write(self->leaves[i], &err), &err);
  return sum_of_versions(self->leaves + count, count) == before;
}

static void step_in_place(optimizer *self, double lr) {
  ol_updater *updater = &self->made->updater;
  int64_t count = self->layout->leaf_count, offset = 0;
  ol_updater_begin(updater, lr);
  for (int64_t i = 0; i < count; i++) {
    void *x = ol_tensor_data(self->leaves[i]);
    int64_t size = ol_tensor_size(self->leaves[i]);
    ol_updater_apply_part(updater, offset, size, x, ol_tensor_data(self->leaves[count + i]), x);
    offset += size;
  }
}

/* Of a tensor and its transpose, say, only the later copy would be written back. */
static void refuse_tied_leaves(lua_State *L, const optimizer *self) {
  const ol_tensor *const *leaves = self->leaves;
  for (int64_t i = 0; i < self->layout->leaf_count; i++)
    for (int64_t j = 0; leaves[i] && j < i; j++)
      if (leaves[j] && leaves[j]->storage == leaves[i]->storage &&
          leaves[j]->window.offset == leaves[i]->window.offset && ol_tensor_size(leaves[i]) > 0 &&
          ol_tensor_size(leaves[j]) > 0)
        olb_error(L,
                  "two tensors of x share elements; keep one, and use it twice in the objective");
}

static void step_on_copies(lua_State *L, optimizer *self, double lr) {
  if (!self->flat)
    refuse_tied_leaves(L, self);
  ol_updater *updater = &self->made->updater;
  size_t item = ol_dtype_size(updater->dtype);
  ol_error err;
  olb_check(L, ol_reserve(&self->flat, 2 * updater->n, item, &err), &err);
  void *x = self->flat, *g = self->flat + (size_t)updater->n * item;
  olb_read_point(L, self->layout, 2, "x", updater->dtype, x);
  olb_read_point(L, self->layout, 3, "the gradient", updater->dtype, g);
  ol_updater_apply(updater, lr, x, g, x);
  if (self->prox) {
    olb_enter(L);
    self->busy = true;
    ol_status status = ol_updater_apply_prox(updater, self->prox, x, &err);
    self->busy = false;
    olb_check(L, status, &err);
  }
  olb_write_point(L, self->layout, 2, updater->dtype, x);
}

static optimizer *check_optimizer(lua_State *L) {
  optimizer *self = olb_check_object(L, 1, &optimizer_class);
  if (self->busy)
    olb_error(L, "this optimizer is taking a step: it cannot be used from its own lr or prox");
  return self;
}

static double next_lr(lua_State *L, optimizer *self) {
  if (self->lr->form == OL_SCHEDULE_CONSTANT)
    return self->lr->c;
  double lr;
  ol_error err;
  olb_enter(L);
  self->busy = true;
  ol_status status = ol_schedule_at(self->lr, self->made->iteration + 1, &lr, &err);
  self->busy = false;
  olb_check(L, status, &err);
  return lr;
}

static int l_step(lua_State *L) {
  optimizer *self = check_optimizer(L);
  lua_settop(L, 3);
  if (!self->layout)
    meet_point(L, self);
  double lr = next_lr(L, self);
  if (gather_leaves(L, self) && claim_leaves(L, self))
    step_in_place(self, lr);
  else
    step_on_copies(L, self, lr);
  self->made->iteration++;
  lua_settop(L, 2);
  return 1;
}

static ol_bundle *push_description(lua_State *L, const optimizer *self) {
  ol_bundle *bundle = olb_push_bundle(L);
  ol_error err;
  olb_check(
      L,
      ol_checkpoint_begin(bundle, "optimizer", self->method, &self->options, self->lr, NULL, &err),
      &err);
  return bundle;
}

/* The entry "point" has the number of unknowns, 0 before the first step, and their type. */
static int l_save(lua_State *L) {
  const optimizer *self = check_optimizer(L);
  const char *path = olb_check_path(L, 2);
  ol_bundle *bundle = push_description(L, self);
  const progress *made = self->made;
  int64_t point[] = {made ? made->updater.n : 0, made ? made->updater.dtype : 0};
  ol_error err;
  olb_check(L, ol_bundle_add_data(bundle, "point", OL_INT64, OL_VECTOR_SHAPE(2), point, &err),
            &err);
  if (made)
    olb_check(L, ol_checkpoint_add_state(bundle, &made->state, &err), &err);
  olb_check(L, ol_npz_save(olb_path_to_write(L, path), bundle, &err), &err);
  ol_bundle_free(bundle);
  return 0;
}

static int l_restore(lua_State *L) {
  optimizer *self = check_optimizer(L);
  const char *path = olb_check_path(L, 2);
  const ol_bundle *expected = push_description(L, self);
  ol_bundle *bundle = olb_push_bundle(L);
  const ol_tensor *entry;
  ol_error err;
  olb_enter(L);
  self->busy = true;
  ol_status status =
      ol_checkpoint_load(olb_path_to_read(L, path), expected, self->lr, bundle, &err);
  self->busy = false;
  olb_check(L, status, &err);
  olb_check(L, ol_checkpoint_find(bundle, path, "point", OL_INT64, 2, &entry, &err), &err);
  const int64_t *point = ol_tensor_data(entry);
  ol_dtype dtype = point[1] == OL_FLOAT32 ? OL_FLOAT32 : OL_FLOAT64;
  progress *fresh = NULL;
  if (point[0] > 0 && self->layout)
    check_fit(L, self, point[0], dtype, self->layout);
  if (point[0] > 0 && (status = start_progress(self, point[0], dtype, &fresh, &err)) == OL_OK)
    status = ol_checkpoint_restore_state(bundle, path, &fresh->state, &err);
  adopt(L, self, fresh, status, &err);
  if (!fresh)
    self->layout = NULL;
  ol_bundle_free(bundle);
  lua_settop(L, 1);
  return 1;
}

static int l_tostring(lua_State *L) {
  const optimizer *self = olb_check_object(L, 1, &optimizer_class);
  lua_getiuservalue(L, 1, KEPT_LR);
  lua_pushfstring(L, "optimizer (%s, lr = %s) at step %I", self->method->name,
                  luaL_tolstring(L, -1, NULL),
                  (lua_Integer)(self->made ? self->made->iteration : 0));
  return 1;
}

static int l_index(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) == LUA_TNIL && lua_type(L, 2) == LUA_TSTRING &&
      strcmp(lua_tostring(L, 2), "iteration") == 0) {
    const optimizer *self = olb_check_object(L, 1, &optimizer_class);
    lua_pushinteger(L, self->made ? self->made->iteration : 0);
  }
  return 1;
}

static int l_newindex(lua_State *L) {
  olb_error(L, "an optimizer's fields cannot be set; for a step length that changes, make its `lr` "
               "a function, which may read a variable of yours");
}

static void release_optimizer(void *object) {
  optimizer *self = object;
  release_progress(self->made);
  ol_free(self->leaves);
  ol_free(self->flat);
}

static const luaL_Reg metamethods[] = {
    {"__index", l_index}, {"__newindex", l_newindex}, {"__tostring", l_tostring}, {0}};
static const luaL_Reg methods[] = {{"step", l_step}, {"save", l_save}, {"restore", l_restore}, {0}};

static const olb_class optimizer_class = {.name = "optimizer",
                                          .size = sizeof(optimizer),
                                          .user_values = KEPT_PROX,
                                          .release = release_optimizer,
                                          .metamethods = metamethods,
                                          .methods = methods};

const ol_method *olb_check_optimizer(lua_State *L, int index, ol_updater *options,
                                     const ol_schedule **lr) {
  const optimizer *self = olb_check_object(L, index, &optimizer_class);
  *options = self->options;
  *lr = self->lr;
  return self->method;
}

static int l_optimizer(lua_State *L) {
  static const ol_option common[] = {
      OL_OTHER("prox"), OL_OTHER("set"), OL_OTHER("method"), OL_OTHER("lr"), {0}};
  lua_settop(L, 1);
  optimizer *self = olb_push_object(L, &optimizer_class);
  const ol_method *method = self->method = olb_push_method_option(L, 1, "adam");
  if (!method->rule)
    olb_error(L, "method '%s' needs the objective, not just gradients: use ol.solver to step it",
              method->name);
  olb_option_group groups[] = {{method->options, &self->options}, {common, NULL}};
  olb_refuse_foreign_options(L, 1, method);
  olb_read_option_groups(L, 1, groups, OL_COUNT(groups));
  if (self->options.lookahead)
    olb_error(L, "`lookahead` takes gradients at other points than x: use ol.solver to step it");
  if (olb_push_option(L, 1, "lr") == LUA_TNIL) {
    if (method->lr == 0)
      olb_error(L, "an optimizer with method '%s' needs an `lr`", method->name);
    lua_pushnumber(L, method->lr);
  }
  self->lr = olb_check_schedule(L, "option 'lr'");
  lua_setiuservalue(L, 2, KEPT_LR);
  lua_newtable(L);
  for (int i = 0; i < 2; i++) {
    olb_push_option(L, 1, common[i].name);
    self->constrained |= lua_toboolean(L, -1);
    lua_setfield(L, -2, common[i].name);
  }
  lua_setiuservalue(L, 2, KEPT_CONSTRAINT);
  lua_settop(L, 2);
  return 1;
}

void olb_open_optimizer(lua_State *L) {
  static const luaL_Reg functions[] = {{"optimizer", l_optimizer}, {0}};
  olb_add_functions(L, NULL, functions, OLB_HAS_EFFECTS);
}
