/* A Lua function as a replayer: it is recorded when its last recording might no longer be right. */
#pragma once

#include "bind/trace/calls.h"
#include "bind/trace/flatten.h"
#include "bind/trace/snapshot.h"
#include "graph/replay.h"

typedef struct {
  ol_dtype dtype;
  ol_shape shape;
  bool sparse; /* a question then points to an ol_sparse */
} olb_data_type;

/* The function is called with the point, then the data, then any extra arguments. */
typedef struct {
  bool is_vector; /* it returns any point, such as residuals; its value is then |r|^2 / 2 */
  bool has_extras;
  int data_count; /* tensors that are inputs of the graph, so that new ones need no recording */
  olb_data_type data[OL_MAX_DATA];
} olb_signature;

bool olb_same_signature(const olb_signature *a, const olb_signature *b);

typedef struct {
  ol_replayer base;
  olb_context *context;
  const olb_layout *layout;
  olb_signature signature;
  int extra_count;
  uint64_t data_stamp; /* names the data that it was last asked about */

  const olb_snapshot *snapshot; /* NULL if the latest recording may not be replayed */
  uint64_t checked_at;          /* the epoch at which the snapshot last held */
  char why_not_replayed[160];   /* "" if the latest recording had no effects */
  bool only_peeks;              /* its latest result has nothing of the point but peeked values */
  bool failed_check;            /* so each recording is compared with a call on plain numbers */
  bool being_checked;           /* so a derivative of itself that it takes needs another */
  int64_t effect_streak;
  /* A function may reach a large Lua table and read little of it. Then calling it is cheaper than
   * watching the table, so for a while it is called. */
  struct {
    int64_t calls;       /* that the latest snapshot cost as much as; 0 if it was cheap */
    int64_t comparisons; /* with that snapshot */
    int64_t calls_left;  /* until the next snapshot */
  } thrift;
  const olb_layout *output; /* of what it returned, if it is a vector function */
} olb_function;

/* Its user values. */
enum { OLB_CALLEE = 1, OLB_POINT_LAYOUT, OLB_EXTRAS, OLB_SNAPSHOT, OLB_OUTPUT_LAYOUT };

/* Pushes the replayer of the callable at `callee`, for points with the layout at `layout`. It is
 * kept for as long as the callable lives, so later runs start warm. */
olb_function *olb_push_function(lua_State *L, int callee, int layout,
                                const olb_signature *signature);

olb_function *olb_test_function(lua_State *L, int index);

/* Takes the extra arguments from `count` stack slots. The function is at `self`. */
void olb_set_extras(lua_State *L, int self, int first, int count);

/* As olb_call, for a body that changes nothing that a snapshot could see. */
ol_status olb_call_unseen(olb_context *context, lua_CFunction body, void *data, ol_error *err);

/* For bind/trace itself. */

#define OLB_NO_DERIVATIVE(way)                                                                     \
  "the function's result depends on the point only " way                                           \
  ", so its derivative would be 0; " OLB_BLACK_BOX_ADVICE

/* Pushes the extra arguments of the function at `self`. */
void olb_push_extras(lua_State *L, int self);
/* Pushes the snapshot of all that the function at `self`, an absolute index, can reach. */
void olb_push_state(lua_State *L, int self);
ol_status olb_record(ol_replayer *base, const ol_question *question, ol_error *err);
/* Compares the latest recording with a call on plain numbers at the question's point. If they
 * differ by more than rounding, it fails with `cause`. */
ol_status olb_cross_check(olb_function *self, const ol_question *question, const char *cause,
                          ol_error *err);
