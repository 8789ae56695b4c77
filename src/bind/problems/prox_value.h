/* What ol.prox and ol.sets make: a penalty or a set that has not met its points yet. */
#pragma once

#include "bind/problems/prox.h"

/* Numbers for the entries of a point. A bare number stands for any count of them. */
typedef struct {
  double *values;
  int64_t count;
  bool repeats;
  ol_shape shape; /* if they came as one tensor */
  int field_list; /* if they came as a table of fields, its place in OLB_GIVEN_FIELDS; else 0 */
} olb_entries;

/* A custom penalty's user values are its `value` and `prox` functions. Any other's first is a list
 * of the tables of fields that it was given, if there are any. */
enum { OLB_CUSTOM_VALUE = 1, OLB_CUSTOM_PROX, OLB_GIVEN_FIELDS = 1 };

typedef struct {
  ol_prox_form form;
  double ridge, radius;
  olb_entries weights, low, high, center, labels;
  int64_t *members; /* group L2: pairs of an entry and its group, from 0 */
  int64_t member_count, group_count;
  bool labels_each_entry; /* the groups came as a label for each entry */
  ol_pool pool;
} olb_prox_value;

/* Raises if an entry's bounds leave no room. */
void olb_check_bounds(lua_State *L, int64_t entry, double low, double high);

/* By olb_prox_role. */
extern const olb_class olb_prox_classes[2];
