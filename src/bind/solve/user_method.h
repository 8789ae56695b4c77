/* A run of a method that is written in Lua. */
#pragma once

#include "bind/solve/solver.h"
#include "solve/sampler.h"

/* The method's `self`. */
typedef struct {
  ol_rng *rng;         /* `oracle.rng`, which stands in for the run's */
  bool in_call;        /* its `init` or `step` is running, and may use the oracle */
  bool fresh_gradient; /* the gradient at `here` is known, and has not been handed out */
  double lr;
  double *estimate;   /* the gradient last handed out */
  ol_sampler sampler; /* only for a problem with batches */
} olb_user_run;

/* Pushes the `oracle` that its functions get. */
void olb_push_user_oracle(lua_State *L, olb_solver *solver);

/* Pushes the next batch: of `size` rows or draws, or the run's usual one if that is 0. */
void olb_push_sample(lua_State *L, olb_user_run *user, int64_t size);
/* As ol_select_batch, for the batch at `index`. `count` gets its size. It may push a value. */
ol_problem *olb_select_sample(lua_State *L, ol_problem *problem, int index, int64_t *count);

/* Reads a vector of `n` entries. `what` names it in the error. */
void olb_read_flat(lua_State *L, int index, int64_t n, const char *what, double *to);
