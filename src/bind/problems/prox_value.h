/* What ol.prox and ol.sets make: a penalty or a set that has not met its points yet. */
#pragma once

#include "bind/problems/prox.h"

/* Numbers for the entries of a point. A bare number stands for any count of them. */
typedef struct {
  double *values;
  int64_t count;
  bool repeats;
} olb_entries;

/* A custom penalty's user values are its `value` and `prox` functions. */
enum { OLB_CUSTOM_VALUE = 1, OLB_CUSTOM_PROX };

typedef struct {
  ol_prox_form form;
  double ridge, radius;
  olb_entries weights, low, high, center;
  int64_t *members; /* group L2: pairs of an entry and its group, from 0 */
  int64_t member_count, group_count;
  bool labels_each_entry; /* the groups came as a label for each entry */
  ol_pool pool;
} olb_prox_value;

/* By olb_prox_role. */
extern const olb_class olb_prox_classes[2];
