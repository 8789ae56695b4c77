#include "graph/program.h"

#include "graph/build.h"
#include "graph/derive.h"

#include <float.h>

/* The most that the cache holds on to for programs that no recording uses. */
static const size_t IDLE_BYTES = (size_t)64 << 20;

ol_id ol_answer(ol_graph *g, const ol_ports *ports, ol_request request, ol_id u, ol_id v) {
  switch (request) {
  case OL_ASK_GRADIENT:
  case OL_ASK_SLOPE:
    return ol_gradient_node(g, ports->value, ports->x);
  case OL_ASK_OUTPUT:
    return ports->output;
  case OL_ASK_HVP:
    return ol_pullback(g, ol_answer(g, ports, OL_ASK_GRADIENT, u, v), u, ports->x);
  case OL_ASK_THIRD:
    return ol_pullback(g, ol_answer(g, ports, OL_ASK_HVP, u, v), v, ports->x);
  case OL_ASK_JVP:
    return ol_pushforward(g, ports->output, u, ports->x);
  case OL_ASK_VJP:
    return ol_pullback(g, ports->output, u, ports->x);
  default:
    return OL_NONE;
  }
}

ol_status ol_program_plan(ol_program *program, ol_request request, ol_error *err) {
  ol_graph g;
  OL_TRY(ol_graph_clone(&program->graph, &g, err));
  ol_id like = request == OL_ASK_VJP ? program->ports.output : program->ports.x;
  ol_shape shape = ol_shape_of(&g, like);
  ol_id u = ol_input(&g, OL_INPUT_U, OL_PER_DIRECTION, ol_dtype_of(&g, like), &shape, NULL);
  ol_id v = ol_input(&g, OL_INPUT_V, OL_PER_DIRECTION, ol_dtype_of(&g, like), &shape, NULL);
  ol_goals goals = {
      .value = request <= OL_ASK_GRADIENT ? program->ports.value : OL_NONE,
      .result = ol_answer(&g, &program->ports, request, u, v),
      .last_stage = ol_takes_direction(request) ? OL_PER_DIRECTION : OL_AT_POINT,
      .guards = program->guards,
      .guard_count = program->guard_count,
      .recorded = program->graph.node_count,
  };
  ol_status status = ol_plan_make(&g, &goals, &program->plans[request], err);
  if (status != OL_OK)
    ol_plan_free(&program->plans[request]);
  ol_graph_free(&g);
  return status;
}

static size_t bytes_of(const ol_program *program) {
  size_t bytes = ol_graph_bytes(&program->graph);
  for (int i = 0; i < OL_REQUEST_COUNT; i++)
    bytes += ol_plan_bytes(&program->plans[i]);
  return bytes;
}

static ol_program *take_out(ol_program_cache *cache, int position) {
  ol_program *program = cache->programs[position];
  memmove(cache->programs + position, cache->programs + position + 1,
          (size_t)(--cache->count - position) * sizeof(ol_program *));
  return program;
}

static void evict(ol_program_cache *cache, int position) {
  ol_program *program = take_out(cache, position);
  program->cache = NULL;
  ol_program_release(program);
}

static void trim(ol_program_cache *cache) {
  size_t idle = 0;
  for (int i = 0; i < cache->count; i++) {
    size_t bytes = cache->programs[i]->references == 1 ? bytes_of(cache->programs[i]) : 0;
    if (idle + bytes > IDLE_BYTES)
      evict(cache, i--);
    else
      idle += bytes;
  }
}

void ol_program_release(ol_program *program) {
  if (!program)
    return;
  if (--program->references == 1 && program->cache) {
    trim(program->cache);
  } else if (program->references == 0) {
    for (int i = 0; i < OL_REQUEST_COUNT; i++)
      ol_plan_free(&program->plans[i]);
    ol_graph_free(&program->graph);
    ol_free(program->guards);
    ol_free(program);
  }
}

void ol_program_cache_free(ol_program_cache *cache) {
  while (cache->count > 0)
    evict(cache, cache->count - 1);
}

static bool same_program(const ol_program *a, const ol_program *b) {
  return a->hash == b->hash && memcmp(&a->ports, &b->ports, sizeof a->ports) == 0 &&
         a->guard_count == b->guard_count &&
         (!a->guard_count ||
          memcmp(a->guards, b->guards, (size_t)a->guard_count * sizeof *a->guards) == 0) &&
         ol_graph_same_structure(&a->graph, &b->graph);
}

/* Makes a program of its own from one that borrows its arrays. */
static ol_status copy_program(const ol_program *borrowed, ol_program **out, ol_error *err) {
  ol_program *program = ol_alloc(1, sizeof *program, err);
  if (!program)
    return OL_NO_MEMORY;
  *program = *borrowed;
  program->references = 1;
  program->guards = ol_alloc(program->guard_count, sizeof *program->guards, err);
  if (ol_graph_clone(&borrowed->graph, &program->graph, err) != OL_OK || !program->guards) {
    ol_program_release(program);
    return err->status;
  }
  for (int32_t i = 0; i < program->guard_count; i++)
    program->guards[i] = borrowed->guards[i];
  const ol_graph *g = &program->graph;
  program->epsilon = DBL_EPSILON;
  for (ol_id id = 1; id < g->node_count; id++) {
    program->work += ol_work_of(g, id);
    if (g->nodes[id].dtype == OL_FLOAT32 && g->nodes[id].stage != OL_CONSTANT &&
        (id == program->ports.x || ol_work_of(g, id) > 0))
      program->epsilon = FLT_EPSILON;
  }
  *out = program;
  return OL_OK;
}

ol_status ol_program_for(ol_program_cache *cache, const ol_graph *g, const ol_ports *ports,
                         const ol_id *guards, int32_t guard_count, ol_program **out, bool *is_new,
                         ol_error *err) {
  ol_program wanted = {.hash = ol_graph_hash(g),
                       .graph = *g,
                       .ports = *ports,
                       .guards = (ol_id *)guards,
                       .guard_count = guard_count};
  int position = 0;
  while (position < cache->count && !same_program(cache->programs[position], &wanted))
    position++;
  *is_new = position == cache->count;
  if (*is_new)
    OL_TRY(copy_program(&wanted, out, err));
  else
    *out = take_out(cache, position);
  if (cache->count == OL_CACHED_PROGRAMS)
    evict(cache, cache->count - 1);
  memmove(cache->programs + 1, cache->programs, (size_t)cache->count++ * sizeof(ol_program *));
  cache->programs[0] = *out;
  (*out)->cache = cache;
  (*out)->references++;
  return OL_OK;
}
