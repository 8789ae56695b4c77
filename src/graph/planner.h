/* What the steps of planning share: schedule.c sorts the nodes into groups, planner.c gives them
 * memory, and fuse.c and batch.c write the code of sweeps and of scalars. Failures go to the
 * graph's error. */
#pragma once

#include "graph/plan.h"

/* Nodes that run as one. A group needs only groups of lower levels, and itself. */
typedef struct {
  enum {
    OL_GROUP_STEP,   /* one node */
    OL_GROUP_SIDES,  /* products of one matrix with vectors: see pair.h */
    OL_GROUP_SWEEP,  /* elementwise nodes and sums, of one size and type */
    OL_GROUP_BATCH,  /* scalars of one operation, whose operands come from the same groups */
    OL_GROUP_CHAINS, /* long sums of scalars */
    OL_GROUP_LOADS   /* elements of one tensor, which batches read */
  } kind;
  int32_t stage, level, op;
  int64_t key[3]; /* what else its members have in common */
  /* Groups are equal if all above this line is. */
  ol_id first, last; /* its members, in order, linked by `next` */
  int32_t count;
  int32_t position; /* in the order of running */
  ol_id dying;      /* tensors that nothing later reads, linked by `next_dying` */
} ol_group;

typedef struct {
  bool live, placed;
  bool escapes;  /* something outside its sweep reads it, so it must be in memory */
  bool kept;     /* a later stage reads it */
  bool absorbed; /* its one user computes it, in a chain or as a term */
  int8_t link;   /* in a chain, 1 + the input that it absorbs; or 0 */
  int32_t uses, terms, group, last_group;
  ol_id next, next_dying;
  ol_place place;
} ol_node_plan;

typedef struct {
  ol_locator locator;
  ol_graph *g;
  ol_plan *plan;
  ol_node_plan *nodes;
  ol_group *groups; /* from 1 */
  int32_t group_count, *order;
  ol_index group_index;

  int32_t task_count, scalar_count, widest_batch;
  int64_t index_count, kept_bytes;
  struct ol_gap *gaps; /* free blocks of the work area */
  int32_t gap_count;
  ol_id *members; /* room for the largest group, twice */
} ol_planner;

/* Finds the live nodes and fills in their groups and the order. */
void ol_schedule(ol_planner *p, const ol_goals *goals);
/* The node whose cell a batch reads for its input `id`. */
ol_id ol_scalar_source(const ol_graph *g, ol_id id);

/* Gives a node its memory, unless it has some. */
ol_place ol_place_node(ol_planner *p, ol_id id);
void ol_add_task(ol_planner *p, ol_plan_task task);

void ol_emit_sweep(ol_planner *p, const ol_group *group);
void ol_emit_scalars(ol_planner *p, const ol_group *group);

static inline bool ol_planner_reserve(ol_planner *p, void *array, int64_t needed, size_t size) {
  return !ol_failed(p->g) && ol_reserve(array, needed, size, &p->g->error) == OL_OK;
}
