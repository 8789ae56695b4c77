/* What ol.prox and ol.sets make: a penalty or a set that has not met its points yet. */
#pragma once

#include "bind/problems/prox.h"

/* Numbers for the entries of a point. A bare number stands for any count of them. */
typedef struct {
  double *values;
  int64_t count;
  bool repeats;
} olb_entries;

/* The user values: a custom penalty's `value` and `prox` functions, and a table with each
 * argument that has structure, under its name in messages. */
enum { OLB_CUSTOM_VALUE = 1, OLB_CUSTOM_PROX, OLB_STRUCTURES };

/* Whether it says more than a count of entries: it has fields, or rows. */
static inline bool olb_has_structure(const olb_layout *layout) {
  return layout->entries[0].kind == OLB_TABLE || layout->entries[0].window.shape.rank > 1;
}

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
