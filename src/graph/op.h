/* An operation is one row: how it runs, and its derivative. Eager arithmetic and replay both run
 * it as a step, whose operands are places in a frame. */
#pragma once

#include "core/copy.h"
#include "graph/graph.h"
#include "kernels/place.h"
#include "linalg/dense.h"

/* The positions of a graph's inputs: the point, two directions, then data. */
enum { OL_INPUT_X, OL_INPUT_U, OL_INPUT_V, OL_INPUT_DATA, OL_MAX_DATA = 16 };

/* The regions of memory that places refer to. Captures follow these. */
enum {
  OL_SLOT_ABSOLUTE,  /* its base is 0 */
  OL_SLOT_REGISTERS, /* a sweep's tiles, on the worker's stack */
  OL_SLOT_CELLS,     /* all scalars */
  OL_SLOT_KEPT,      /* tensors that a later stage reads */
  OL_SLOT_WORK,      /* all other tensors */
  OL_SLOT_OUTPUT,
  OL_SLOT_INPUTS,
  OL_SLOT_CAPTURES = OL_SLOT_INPUTS + OL_INPUT_DATA + OL_MAX_DATA
};

typedef struct {
  uintptr_t *base; /* one for each slot */
  ol_scratch lapack;
  void *room; /* for a step's own use, through ol_reserve */
} ol_frame;

static inline void *ol_address(const ol_frame *frame, ol_place place) {
  return ol_resolve(frame->base, place);
}

typedef struct {
  ol_place place; /* of the first element */
  ol_dtype dtype;
  ol_pattern pattern;
} ol_operand;

static inline ol_elements ol_elements_of(const ol_frame *frame, const ol_operand *operand) {
  return (ol_elements){operand->dtype, ol_address(frame, operand->place), &operand->pattern.window};
}

typedef struct {
  int op, arity;
  bool squares; /* its first two inputs are one node */
  int64_t attribute;
  ol_operand out, in[3];
  const void *detail; /* from the row's `prepare` */
} ol_op_step;

/* Says where the roots (see ol_root_of) of a graph are. */
typedef struct ol_locator {
  const ol_graph *graph;
  ol_place (*place_of)(struct ol_locator *self, ol_id root);
} ol_locator;

typedef struct {
  const char *name; /* as a user would know it */
  /* Whether it can fail on some values. It then runs while it is recorded, so that the error comes
   * at the user's line, and is never dropped as unused. */
  bool may_fail;
  /* May be NULL. Gives the step's `detail`, made in `pool`. */
  const void *(*prepare)(ol_locator *locator, ol_id id, ol_pool *pool);
  /* Writes all of the dense output. It may run on any thread. */
  ol_status (*run)(const ol_op_step *step, ol_frame *frame, ol_error *err);
  /* What the cotangent of node `id` adds to that of its input `i`, written in other operations.
   * OL_NONE, or no function, stands for nothing. */
  ol_id (*pull)(ol_graph *g, ol_id id, int i, ol_id cotangent);
  /* For ol_work_of, where that is more than the size of the output or the first input. */
  double (*work)(const ol_graph *g, ol_id id);
  /* With a `build`, which checks the operands and adds the node, the row is a Lua function too:
   * ol.SECTION.NAME, or with no section ol.NAME and a method. */
  struct {
    const char *section;
    int operands;
    ol_id (*build)(ol_graph *g, int op, const ol_id *in);
  } function;
  /* May be NULL, or give NULL. A routine and its code that a plan can call in place of `run`. */
  ol_routine *(*as_routine)(const ol_op_step *step, const void **code);
} ol_op;

#define OL_OP(id, row) extern const ol_op row;
#include "graph/ops.def"
#undef OL_OP
extern const ol_op ol_op_map;

const ol_op *ol_op_row(int op);
const char *ol_op_name(int op);

ol_place ol_locate(ol_locator *locator, ol_id id);
void ol_make_operand(ol_locator *locator, ol_id id, ol_operand *operand);
/* Check the pool afterwards. */
void ol_make_step(ol_locator *locator, ol_id id, ol_pool *pool, ol_op_step *step);

void ol_frame_free(ol_frame *frame);

/* Roughly the additions that computing a node is worth. */
double ol_work_of(const ol_graph *g, ol_id id);
