/* Writes a group of elementwise nodes as one sweep. What no one else reads stays in registers. */
#include "graph/planner.h"

/* The first three registers are for strided operands. */
enum { LOAD_REGISTERS = 3 };

typedef struct {
  ol_planner *p;
  int32_t group;
  ol_sweep *sweep;
  ol_id holder[OL_REGISTER_COUNT];
} fusion;

static bool may_pair(const ol_graph *g, ol_id id) {
  return g->nodes[id].op <= OL_MUL && ol_dtype_of(g, id) != OL_INT64;
}

/* An addition or a product takes in one such input that only it reads, to save a pass. */
static void find_pair(const fusion *f, ol_id id) {
  const ol_graph *g = f->p->g;
  for (int i = 0; may_pair(g, id) && i < 2; i++) {
    ol_id input = g->nodes[id].in[i];
    ol_node_plan *inner = &f->p->nodes[input];
    if (may_pair(g, input) && inner->group == f->group && inner->uses == 1 && !inner->escapes &&
        !inner->link) {
      inner->absorbed = true;
      f->p->nodes[id].link = (int8_t)(i + 1);
      return;
    }
  }
}

/* Whether it is one element, or a view that repeats one. */
static bool is_uniform(const ol_graph *g, ol_id id) {
  const ol_pattern *pattern = ol_pattern_of(g, id);
  for (int i = 0; i < pattern->window.shape.rank; i++)
    if (pattern->dense || (pattern->window.stride[i] != 0 && pattern->window.shape.dim[i] != 1))
      return false;
  return true;
}

static ol_place read_operand(fusion *f, ol_id id, int position) {
  ol_operand operand;
  ol_make_operand(&f->p->locator, id, &operand);
  ol_window unused, *window = &unused;
  if (!operand.pattern.dense)
    window = ol_pool_take_raw(&f->p->plan->pool, 1, sizeof *window);
  int64_t shift;
  ol_id root = ol_root_of(f->p->g, id, &shift);
  for (int i = LOAD_REGISTERS; i < OL_REGISTER_COUNT; i++)
    if (f->holder[i] == root && --f->p->nodes[root].uses == 0)
      f->holder[i] = OL_NONE;
  return window ? ol_sweep_read(f->sweep, &operand, position, window) : operand.place;
}

static ol_place place_output(fusion *f, ol_id id) {
  ol_node_plan *own = &f->p->nodes[id];
  for (int i = LOAD_REGISTERS; !own->escapes && i < OL_REGISTER_COUNT; i++)
    if (!f->holder[i]) {
      f->holder[i] = id;
      own->placed = true;
      return own->place = ol_sweep_register(f->sweep, i);
    }
  return ol_sweep_stream(f->sweep, ol_place_node(f->p, id));
}

static void emit_map(fusion *f, ol_id id) {
  const ol_graph *g = f->p->g;
  ol_node node = g->nodes[id];
  ol_map_kernel *kernel = NULL;
  int link = f->p->nodes[id].link;
  if (link) {
    const ol_node *inner = &g->nodes[node.in[link - 1]];
    int outer = node.op == OL_SUB && link == 2 ? OL_SUB_FROM : node.op;
    kernel = ol_map_kernels(node.dtype)->pair[inner->op][outer];
    node = (ol_node){node.op, .arity = 3, .in = {inner->in[0], inner->in[1], node.in[2 - link]}};
  }
  ol_place in[3] = {{0}};
  unsigned uniform = 0;
  for (int i = 0; i < node.arity; i++) {
    bool loaded = i > 0 && node.in[i] == node.in[i - 1] && !ol_pattern_of(g, node.in[i])->dense;
    bool same_for_all = is_uniform(g, node.in[i]);
    in[i] = same_for_all ? ol_locate(&f->p->locator, node.in[i])
            : loaded     ? in[i - 1]
                         : read_operand(f, node.in[i], i);
    uniform |= (unsigned)same_for_all << i;
  }
  ol_sweep_map(f->sweep, node.op, kernel, place_output(f, id), in, uniform);
}

void ol_emit_sweep(ol_planner *p, const ol_group *group) {
  const ol_graph *g = p->g;
  fusion f = {.p = p, .group = p->nodes[group->first].group};
  int64_t room = 0;
  for (ol_id id = group->first; id; id = p->nodes[id].next) {
    find_pair(&f, id);
    room++;
    for (int i = 0; i < g->nodes[id].arity; i++)
      room += !ol_pattern_of(g, g->nodes[id].in[i])->dense;
  }
  f.sweep = ol_pool_take(&p->plan->pool, 1, sizeof *f.sweep);
  ol_instruction *code = ol_pool_take_raw(&p->plan->pool, room, sizeof *code);
  if (!f.sweep || !code)
    return;
  *f.sweep = (ol_sweep){.dtype = (ol_dtype)group->key[1], .size = group->key[0], .code = code};
  for (ol_id id = group->first; id; id = p->nodes[id].next) {
    if (g->nodes[id].op == OL_SUM)
      ol_sweep_sum(f.sweep, ol_place_node(p, id), read_operand(&f, g->nodes[id].in[0], 0));
    else if (!p->nodes[id].absorbed)
      emit_map(&f, id);
  }
  ol_add_task(p, (ol_plan_task){.kind = OL_RUN_SWEEP, .detail = f.sweep});
}
