#include "graph/derive.h"

#include "graph/build.h"
#include "graph/op.h"

/* The cotangent of one node, as it gathers. */
typedef struct {
  bool active;    /* it depends on x */
  ol_id whole;    /* the sum of the contributions of its own shape */
  int32_t newest; /* from 1, its latest contribution through a partial view */
} account;

typedef struct {
  ol_piece piece;
  int32_t older;
} posting;

typedef struct {
  ol_graph *g;
  ol_id x;
  account *accounts; /* from x on */
  posting *postings;
  int32_t posting_count;
  ol_piece *pieces;
} pass;

static account *account_of(const pass *p, ol_id id) { return &p->accounts[id - p->x]; }
static bool is_active(const pass *p, ol_id id) { return id >= p->x && account_of(p, id)->active; }

static void credit(pass *p, ol_id id, ol_id amount) {
  account *own = account_of(p, id);
  amount = ol_cast(p->g, amount, ol_dtype_of(p->g, id));
  own->whole = own->whole ? ol_plus(p->g, own->whole, amount) : amount;
}

/* Sums over what a window repeats, then turns both so that the window runs forward in memory. */
static ol_id straighten(ol_graph *g, ol_id amount, ol_window *window) {
  for (int d = window->shape.rank - 1; d >= 0; d--) {
    if (window->shape.dim[d] == 1 || window->stride[d] == 0) {
      amount =
          window->shape.dim[d] == 1 ? ol_select(g, amount, d, 0) : ol_reduce(g, OL_SUM, amount, d);
      ol_window_select(window, d, 0);
    } else if (window->stride[d] < 0) {
      amount = ol_reverse(g, amount, d);
      ol_window_reverse(window, d);
    }
  }
  for (int d = 0; d < window->shape.rank; d++)
    for (int e = d + 1; e < window->shape.rank; e++)
      if (window->stride[e] > window->stride[d]) {
        amount = ol_swap_dims(g, amount, d, e);
        ol_window_swap(window, d, e);
      }
  return amount;
}

static void credit_through_view(pass *p, ol_id view, ol_id amount) {
  ol_graph *g = p->g;
  ol_id source = g->nodes[view].in[0];
  if (ol_size_of(g, view) == 0)
    return;
  ol_window window = ol_window_of(g, view);
  ol_shape shape = ol_shape_of(g, source);
  if (ol_size_of(g, source) == 1) {
    credit(p, source, ol_reshape(g, ol_total(g, amount), &shape));
    return;
  }
  amount = straighten(g, amount, &window);
  if (ol_shape_size(&window.shape) == ol_size_of(g, source)) {
    credit(p, source, ol_reshape(g, amount, &shape));
  } else if (ol_reserve(&p->postings, p->posting_count + 1, sizeof(posting), &g->error) == OL_OK) {
    account *own = account_of(p, source);
    p->postings[p->posting_count++] = (posting){ol_piece_at(g, amount, &window), own->newest};
    own->newest = p->posting_count;
  }
}

/* The whole cotangent of a node whose users have all been passed, or OL_NONE. */
static ol_id settle(pass *p, ol_id id) {
  ol_graph *g = p->g;
  const account *own = account_of(p, id);
  if (!own->newest || ol_reserve(&p->pieces, p->posting_count + 1, sizeof(ol_piece), &g->error))
    return own->whole;
  int64_t count = 0;
  if (own->whole)
    p->pieces[count++] = (ol_piece){own->whole, g->nodes[id].pattern, 0};
  /* Disjoint pieces are copied, not added. Parameters in a table give them in order. */
  bool disjoint = !own->whole;
  int64_t end = 0;
  for (int32_t at = own->newest; at; at = p->postings[at - 1].older) {
    ol_piece piece = p->pieces[count++] = p->postings[at - 1].piece;
    disjoint &= g->patterns[piece.pattern].dense && piece.offset >= end;
    end = piece.offset + g->patterns[piece.pattern].size;
  }
  ol_shape shape = ol_shape_of(g, id);
  return ol_embed(g, ol_dtype_of(g, id), &shape, p->pieces, count, disjoint);
}

static void find_active(pass *p, ol_id y) {
  const ol_graph *g = p->g;
  p->accounts[0].active = true;
  for (ol_id id = p->x + 1; id <= y; id++) {
    const ol_node *node = &g->nodes[id];
    if (node->dtype == OL_INT64 || node->op == OL_STOP)
      continue;
    for (int i = 0; i < node->arity; i++)
      account_of(p, id)->active |= is_active(p, ol_input_of(g, id, i));
  }
}

static void pass_on(pass *p, ol_id id, ol_id cotangent) {
  ol_graph *g = p->g;
  ol_node node = g->nodes[id];
  if (node.op == OL_VIEW) {
    credit_through_view(p, id, cotangent);
    return;
  }
  const ol_op *row = ol_op_row(node.op);
  for (int i = 0; row->pull && i < node.arity; i++) {
    ol_id input = ol_input_of(g, id, i);
    ol_id amount = is_active(p, input) ? row->pull(g, id, i, cotangent) : OL_NONE;
    if (amount)
      credit(p, input, amount);
  }
}

ol_id ol_pullback(ol_graph *g, ol_id y, ol_id cotangent, ol_id x) {
  ol_id gradient = OL_NONE;
  pass p = {.g = g, .x = x};
  if (y >= x && !ol_failed(g))
    p.accounts = ol_alloc_zero(y - x + 1, sizeof *p.accounts, &g->error);
  if (p.accounts) {
    ol_origin here = g->here;
    find_active(&p, y);
    if (is_active(&p, y))
      credit(&p, y, cotangent);
    for (ol_id id = y; id > x && !ol_failed(g); id--) {
      g->here = g->notes[id].origin;
      g->here.derived_from = g->here.derived_from ? g->here.derived_from : 1 + g->nodes[id].op;
      ol_id total = settle(&p, id);
      if (total)
        pass_on(&p, id, total);
    }
    g->here = here;
    gradient = settle(&p, x);
  }
  ol_free(p.accounts);
  ol_free(p.postings);
  ol_free(p.pieces);
  ol_shape shape = ol_shape_of(g, x);
  return gradient ? gradient : ol_filled(g, ol_dtype_of(g, x), &shape, 0);
}

/* A pullback is linear in its cotangent, so pulling back through it is the forward derivative. The
 * cotangent's own value drops out. */
ol_id ol_pushforward(ol_graph *g, ol_id y, ol_id tangent, ol_id x) {
  ol_shape shape = ol_shape_of(g, y);
  ol_id cotangent = ol_mark(g, ol_filled(g, ol_dtype_of(g, y), &shape, 0));
  return ol_pullback(g, ol_pullback(g, y, cotangent, x), tangent, cotangent);
}

ol_id ol_gradient_node(ol_graph *g, ol_id y, ol_id x) {
  ol_shape shape = ol_shape_of(g, y);
  return ol_pullback(g, y, ol_filled(g, ol_dtype_of(g, y), &shape, 1), x);
}
