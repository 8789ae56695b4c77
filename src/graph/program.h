/* A program is the structure of a recording with the plans made for it. Recordings that differ
 * only in their numbers and captured tensors share one, through a cache of bounded size. */
#pragma once

#include "graph/plan.h"

/* With f the function's value, r its flat output, and u and v the direction inputs: */
typedef enum {
  OL_ASK_VALUE,    /* f */
  OL_ASK_GRADIENT, /* f and its gradient */
  OL_ASK_SLOPE,    /* the gradient alone, which may cost much less */
  OL_ASK_OUTPUT,   /* r */
  OL_ASK_HVP,      /* H u */
  OL_ASK_THIRD,    /* T(u, v, .) */
  OL_ASK_JVP,      /* J u */
  OL_ASK_VJP,      /* J' u, where u is like r */
  OL_REQUEST_COUNT
} ol_request;

static inline bool ol_takes_direction(ol_request request) { return request >= OL_ASK_HVP; }

/* The nodes of a graph that make it a function. */
typedef struct {
  ol_id x;      /* a vector */
  ol_id output; /* a float64 vector */
  ol_id value;  /* a float64 scalar, or OL_NONE */
} ol_ports;

/* Adds the nodes of a request, and gives its tensor, or OL_NONE for OL_ASK_VALUE. Results and
 * directions have the type of x, except those that are like r. */
ol_id ol_answer(ol_graph *g, const ol_ports *ports, ol_request request, ol_id u, ol_id v);

typedef struct ol_program ol_program;

enum { OL_CACHED_PROGRAMS = 128 };

/* It starts as {0}. The most recently used come first. */
typedef struct {
  ol_program *programs[OL_CACHED_PROGRAMS];
  int count;
} ol_program_cache;

struct ol_program {
  int references;
  ol_program_cache *cache; /* NULL once it has left */
  uint64_t hash;
  ol_graph graph;
  ol_ports ports;
  ol_id *guards;
  int32_t guard_count;
  double work;    /* of the recorded nodes */
  double epsilon; /* the rounding unit of its coarsest arithmetic */
  ol_plan plans[OL_REQUEST_COUNT];
};

/* Gives a reference to the program of a graph. `is_new` says whether it had to be made. */
ol_status ol_program_for(ol_program_cache *cache, const ol_graph *g, const ol_ports *ports,
                         const ol_id *guards, int32_t guard_count, ol_program **out, bool *is_new,
                         ol_error *err);
void ol_program_release(ol_program *program);
void ol_program_cache_free(ol_program_cache *cache);

/* Makes the plan for a request, which is made if its `lanes` are not NULL. */
ol_status ol_program_plan(ol_program *program, ol_request request, ol_error *err);
