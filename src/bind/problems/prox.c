/* ol.prox and ol.sets. */
#include "bind/module.h"
#include "bind/options.h"
#include "bind/problems/prox_value.h"

#include <inttypes.h>
#include <stdio.h>

/* Pushes it above `arguments` stack slots. */
static olb_prox_value *push_value(lua_State *L, int arguments, ol_prox_form form) {
  lua_settop(L, arguments);
  olb_prox_value *made =
      olb_push_object(L, &olb_prox_classes[form >= OL_SET_BOX ? OLB_SET : OLB_PENALTY]);
  made->form = form;
  return made;
}

static olb_entries read_entries(lua_State *L, olb_prox_value *owner, int index, const char *what,
                                ol_range range) {
  if (lua_isnil(L, index))
    olb_error(L, "%s is missing (got nil)", what);
  const olb_layout *layout = olb_push_layout(L, index);
  olb_entries entries = {olb_take_doubles(L, &owner->pool, layout->size), layout->size,
                         layout->entries[0].kind == OLB_NUMBER, layout->entries[0].window.shape};
  olb_read_point(L, layout, index, what, OL_FLOAT64, entries.values);
  lua_pop(L, 1);
  for (int64_t i = 0; i < entries.count; i++)
    if (ol_range_violation(range, entries.values[i]))
      olb_error(L, "%s must be %s, got %.14g", what, ol_range_violation(range, entries.values[i]),
                entries.values[i]);
  return entries;
}

/* The same for what belongs to a point's entries, whose fields are then kept. `owner` is on top of
 * the stack. */
static olb_entries read_for_point(lua_State *L, olb_prox_value *owner, int index, const char *what,
                                  ol_range range) {
  int top = lua_gettop(L);
  olb_entries entries = read_entries(L, owner, index, what, range);
  const olb_layout *layout = olb_push_layout(L, index);
  if (layout->entries[0].kind == OLB_TABLE) {
    if (lua_getiuservalue(L, top, OLB_GIVEN_FIELDS) == LUA_TNIL)
      lua_newtable(L);
    entries.field_list = index;
    olb_push_point(L, layout, OL_FLOAT64, entries.values);
    lua_rawseti(L, -2, index);
    lua_setiuservalue(L, top, OLB_GIVEN_FIELDS);
  }
  lua_settop(L, top);
  return entries;
}

static int l_l1(lua_State *L) {
  olb_prox_value *made = push_value(L, 1, OL_PROX_L1);
  made->weights = read_for_point(L, made, 1, "the weight", OL_NON_NEGATIVE);
  return 1;
}

static int l_elastic_net(lua_State *L) {
  olb_prox_value *made = push_value(L, 2, OL_PROX_L1);
  made->weights = read_for_point(L, made, 1, "the L1 weight", OL_NON_NEGATIVE);
  made->ridge = olb_check_in_range(L, 2, "the L2 weight", OL_NON_NEGATIVE);
  return 1;
}

static int64_t whole_number(lua_State *L, double value, const char *what) {
  if (!(value >= 1 && value < 0x1p53 && value == floor(value)))
    olb_error(L, "%s must be a whole number from 1, got %.14g", what, value);
  return (int64_t)value;
}

/* A label for each entry. Groups are numbered in the order of their labels. */
static void read_labels(lua_State *L, olb_prox_value *made, int index) {
  olb_entries labels = made->labels = read_for_point(L, made, index, "a group label", OL_FINITE);
  made->labels_each_entry = true;
  made->member_count = labels.count;
  made->members = olb_take(L, &made->pool, 2 * labels.count, sizeof *made->members);
  for (int64_t i = 0; i < labels.count; i++) {
    int64_t label = whole_number(L, labels.values[i], "a group label");
    if (label > labels.count)
      olb_error(L, "group labels run from 1 to the number of groups, but one is %" PRId64, label);
    made->members[2 * i] = i;
    made->members[2 * i + 1] = label - 1;
    made->group_count = ol_max(made->group_count, label);
  }
}

static void read_index_lists(lua_State *L, olb_prox_value *made, int index) {
  made->group_count = (int64_t)lua_rawlen(L, index);
  olb_entries *lists = olb_take(L, &made->pool, made->group_count, sizeof *lists);
  int64_t total = 0;
  for (int64_t k = 0; k < made->group_count; k++) {
    lua_rawgeti(L, index, k + 1);
    lists[k] = read_entries(L, made, lua_gettop(L), "a group's index", OL_FINITE);
    total += lists[k].count;
    lua_pop(L, 1);
  }
  made->members = olb_take(L, &made->pool, 2 * total, sizeof *made->members);
  lua_newtable(L);
  for (int64_t k = 0; k < made->group_count; k++)
    for (int64_t i = 0; i < lists[k].count; i++) {
      int64_t entry = whole_number(L, lists[k].values[i], "a group's index");
      if (lua_rawgeti(L, -1, entry) != LUA_TNIL)
        olb_error(L, "groups may not overlap, but entry %" PRId64 " is listed twice", entry);
      lua_pop(L, 1);
      lua_pushboolean(L, true);
      lua_rawseti(L, -2, entry);
      made->members[2 * made->member_count] = entry - 1;
      made->members[2 * made->member_count++ + 1] = k;
    }
  lua_pop(L, 1);
}

static int l_group_l2(lua_State *L) {
  olb_prox_value *made = push_value(L, 2, OL_PROX_GROUP_L2);
  made->weights = read_entries(L, made, 1, "the weight", OL_NON_NEGATIVE);
  bool lists = lua_istable(L, 2) && lua_rawgeti(L, 2, 1) != LUA_TNUMBER && !lua_isnil(L, -1);
  lua_settop(L, 3);
  (lists ? read_index_lists : read_labels)(L, made, 2);
  if (!made->weights.repeats && made->weights.count != made->group_count)
    olb_error(L, "there are %" PRId64 " weights for %" PRId64 " groups", made->weights.count,
              made->group_count);
  return 1;
}

static int l_custom(lua_State *L) {
  static const ol_option fields[] = {OL_OTHER("value"), OL_OTHER("prox"), {0}};
  push_value(L, 1, OL_PROX_CUSTOM);
  olb_read_options(L, 1, fields, NULL);
  for (int field = OLB_CUSTOM_VALUE; field <= OLB_CUSTOM_PROX; field++) {
    if (olb_push_option(L, 1, fields[field - 1].name) != LUA_TFUNCTION)
      olb_error(L, "ol.prox.custom needs the functions value(x) and prox(x, step), but `%s` is %s",
                fields[field - 1].name, luaL_typename(L, -1));
    lua_setiuservalue(L, -2, field);
  }
  return 1;
}

void olb_check_bounds(lua_State *L, int64_t entry, double low, double high) {
  if (low > high || low == INFINITY || high == -INFINITY)
    olb_error(L, "the box is empty: entry %" PRId64 " runs from %.14g to %.14g", entry + 1, low,
              high);
}

static int l_box(lua_State *L) {
  olb_prox_value *made = push_value(L, 2, OL_SET_BOX);
  olb_entries low = made->low = read_for_point(L, made, 1, "the lower bound", OL_ANY);
  olb_entries high = made->high = read_for_point(L, made, 2, "the upper bound", OL_ANY);
  if (low.field_list || high.field_list)
    return 1; /* only a point says which belong together */
  if (!low.repeats && !high.repeats && low.count != high.count)
    olb_error(L, "there are %" PRId64 " lower bounds and %" PRId64 " upper bounds", low.count,
              high.count);
  for (int64_t i = 0; i < ol_max(low.count, high.count); i++)
    olb_check_bounds(L, i, low.values[low.repeats ? 0 : i], high.values[high.repeats ? 0 : i]);
  return 1;
}

static int push_with_radius(lua_State *L, ol_prox_form form) {
  olb_prox_value *made = push_value(L, 2, form);
  made->radius = olb_check_in_range(L, 1, "the radius", OL_NON_NEGATIVE);
  if (form == OL_SET_BALL && !lua_isnil(L, 2))
    made->center = read_for_point(L, made, 2, "the center", OL_FINITE);
  return 1;
}

static int l_ball(lua_State *L) { return push_with_radius(L, OL_SET_BALL); }
static int l_l1_ball(lua_State *L) { return push_with_radius(L, OL_SET_L1_BALL); }
static int l_sphere(lua_State *L) { return push_with_radius(L, OL_SET_SPHERE); }

static int l_simplex(lua_State *L) {
  double total = lua_isnoneornil(L, 1) ? 1 : olb_check_in_range(L, 1, "the sum", OL_POSITIVE);
  push_value(L, 1, OL_SET_SIMPLEX)->radius = total;
  return 1;
}

typedef struct {
  const olb_layout *layout;
  const ol_prox *prox;
  double *x;
} application;

/* For the object at 1 and the point at 2. */
static application start_application(lua_State *L, olb_prox_role role) {
  olb_check_object(L, 1, &olb_prox_classes[role]);
  olb_enter(L);
  application on = {.layout = olb_push_layout(L, 2)};
  on.prox = olb_push_prox(L, 1, role, "it", -1, 0);
  on.x = olb_take_doubles(L, olb_push_pool(L), on.layout->size);
  olb_read_point(L, on.layout, 2, "x", OL_FLOAT64, on.x);
  return on;
}

static int apply(lua_State *L, olb_prox_role role, double step) {
  application on = start_application(L, role);
  ol_error err;
  olb_check(L, ol_prox_apply(on.prox, on.x, step, &err), &err);
  olb_push_point(L, on.layout, OL_FLOAT64, on.x);
  return 1;
}

static int l_project(lua_State *L) { return apply(L, OLB_SET, 1); }

static int l_apply(lua_State *L) {
  return apply(L, OLB_PENALTY,
               lua_isnoneornil(L, 3) ? 1 : olb_check_in_range(L, 3, "the step", OL_NON_NEGATIVE));
}

static int l_value(lua_State *L) {
  application on = start_application(L, OLB_PENALTY);
  double value;
  ol_error err;
  olb_check(L, ol_prox_value(on.prox, on.x, &value, &err), &err);
  lua_pushnumber(L, value);
  return 1;
}

static void add_entries(luaL_Buffer *text, const olb_entries *entries) {
  enum { SHOWN = 4 };
  luaL_addstring(text, entries->repeats ? "" : "{");
  for (int64_t i = 0; i < ol_min(entries->count, SHOWN); i++) {
    char number[40];
    snprintf(number, sizeof number, "%s%.14g", i ? ", " : "", entries->values[i]);
    luaL_addstring(text, number);
  }
  luaL_addstring(text, entries->repeats ? "" : entries->count > SHOWN ? ", ...}" : "}");
}

/* As it would be written, with long lists cut short. */
static int describe(lua_State *L, olb_prox_role role) {
  static const char *const names[] = {"l1",   "group_l2", "custom",  "box",
                                      "ball", "l1_ball",  "simplex", "sphere"};
  olb_prox_value *self = olb_check_object(L, 1, &olb_prox_classes[role]);
  bool has_radius = self->form > OL_SET_BOX && (self->form != OL_SET_SIMPLEX || self->radius != 1);
  olb_entries parts[] = {self->weights, {self->ridge ? &self->ridge : NULL, 1, true}, self->low,
                         self->high,    {has_radius ? &self->radius : NULL, 1, true}, self->center};
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  luaL_addstring(&text, self->ridge ? "elastic_net" : names[self->form]);
  luaL_addchar(&text, '(');
  for (int i = 0, shown = 0; i < OL_COUNT(parts); i++)
    if (parts[i].values) {
      luaL_addstring(&text, shown++ ? ", " : "");
      add_entries(&text, &parts[i]);
    }
  if (self->form == OL_PROX_GROUP_L2) {
    lua_pushfstring(L, ", %I groups", (lua_Integer)self->group_count);
    luaL_addvalue(&text);
  }
  luaL_addchar(&text, ')');
  luaL_pushresult(&text);
  return 1;
}

static int l_penalty_tostring(lua_State *L) { return describe(L, OLB_PENALTY); }
static int l_set_tostring(lua_State *L) { return describe(L, OLB_SET); }

static void release_value(void *self) { ol_pool_free(&((olb_prox_value *)self)->pool); }

const olb_class olb_prox_classes[2] = {
    [OLB_PENALTY] = {.name = "penalty",
                     .size = sizeof(olb_prox_value),
                     .user_values = 2,
                     .release = release_value,
                     .metamethods = (const luaL_Reg[]){{"__call", l_apply},
                                                       {"__tostring", l_penalty_tostring},
                                                       {0}},
                     .methods = (const luaL_Reg[]){{"value", l_value}, {0}}},
    [OLB_SET] = {.name = "set",
                 .size = sizeof(olb_prox_value),
                 .user_values = 1,
                 .release = release_value,
                 .metamethods = (const luaL_Reg[]){{"__tostring", l_set_tostring}, {0}},
                 .methods = (const luaL_Reg[]){{"project", l_project}, {0}}},
};

void olb_open_prox(lua_State *L) {
  static const luaL_Reg penalties[] = {{"l1", l_l1},
                                       {"elastic_net", l_elastic_net},
                                       {"group_l2", l_group_l2},
                                       {"custom", l_custom},
                                       {0}};
  static const luaL_Reg sets[] = {{"box", l_box},         {"ball", l_ball},
                                  {"l1_ball", l_l1_ball}, {"simplex", l_simplex},
                                  {"sphere", l_sphere},   {0}};
  olb_add_functions(L, "prox", penalties, OLB_HAS_EFFECTS);
  olb_add_functions(L, "sets", sets, OLB_HAS_EFFECTS);
}
