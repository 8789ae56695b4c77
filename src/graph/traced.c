/* The stand-in of a traced storage: the node of its contents, and the writes made to it since.
 * Writes wait until something reads across them, so filling a tensor in a loop stays linear. */
#include "graph/build.h"
#include "graph/recording.h"

typedef struct {
  ol_stand_in base;
  ol_recording *recording;
  ol_id node;
  ol_piece *edits; /* they never overlap */
  int32_t edit_count;
  int32_t *owners; /* for each element: its edit from 1, or 0 */
  int64_t edited;  /* elements */
} traced;

enum { UNEDITED = 0, MIXED = -1, MOST_SPLIT = 64 };

static void forget_edits(traced *self) {
  ol_free(self->owners);
  self->owners = NULL;
  self->edit_count = 0;
  self->edited = 0;
}

static void release(ol_stand_in *base) {
  traced *self = (traced *)base;
  ol_recording_release(self->recording);
  ol_free(self->owners);
  ol_free(self->edits);
  ol_free(self);
}

static bool attach(ol_recording *recording, ol_storage *storage, ol_id node, ol_error *err) {
  traced *self = ol_alloc(1, sizeof *self, err);
  if (!self)
    return false;
  *self = (traced){.base = {release}, .recording = recording, .node = node};
  recording->references++;
  storage->traced = &self->base;
  return true;
}

ol_recording *ol_recording_of(const ol_tensor *t) {
  return t->storage->traced ? ((traced *)t->storage->traced)->recording : NULL;
}

ol_status ol_traced_tensor(ol_recording *recording, ol_id id, ol_tensor *out, ol_error *err) {
  const ol_graph *g = &recording->graph;
  OL_TRY(ol_graph_check(g, err));
  OL_TRY(ol_tensor_hollow(ol_dtype_of(g, id), &ol_pattern_of(g, id)->window.shape, out, err));
  if (attach(recording, out->storage, id, err))
    return OL_OK;
  ol_tensor_release(out);
  return OL_NO_MEMORY;
}

static ol_window window_of_edit(const traced *self, int32_t edit) {
  ol_window window = self->recording->graph.patterns[self->edits[edit - 1].pattern].window;
  window.offset = self->edits[edit - 1].offset;
  return window;
}

/* The edit that has exactly this window, or UNEDITED if none touches it, or MIXED. */
static int32_t find_edit(const traced *self, const ol_window *window) {
  int64_t size = self->edit_count ? ol_shape_size(&window->shape) : 0;
  for (int64_t i = 0; i < size; i++) {
    int32_t owner = self->owners[ol_window_locate(window, i)];
    if (owner == UNEDITED)
      continue;
    ol_window written = window_of_edit(self, owner);
    return ol_window_equal(&written, window) ? owner : MIXED;
  }
  return UNEDITED;
}

/* Puts `value` in a window that is unedited, or is all of one edit. */
static void put(traced *self, const ol_storage *storage, const ol_window *window, ol_id value) {
  ol_graph *g = &self->recording->graph;
  ol_piece edit = ol_piece_at(g, value, window);
  if (!self->owners && !ol_failed(g))
    self->owners = ol_alloc_zero(storage->size, sizeof *self->owners, &g->error);
  if (ol_failed(g) || ol_reserve(&self->edits, self->edit_count + 2, sizeof edit, &g->error))
    return;
  int32_t owner = self->owners[window->offset];
  if (owner == UNEDITED) {
    owner = ++self->edit_count;
    for (int64_t i = 0, size = ol_shape_size(&window->shape); i < size; i++)
      self->owners[ol_window_locate(window, i)] = owner;
    self->edited += ol_shape_size(&window->shape);
  }
  self->edits[owner - 1] = edit;
}

static ol_id element_of(ol_graph *g, ol_id x, int64_t index) {
  return ol_view(g, x, &(ol_window){.offset = index});
}

/* Puts each element of `value` as an edit of its own. */
static void put_elements(traced *self, const ol_storage *storage, const ol_window *window,
                         ol_id value) {
  for (int64_t i = 0, size = ol_shape_size(&window->shape); i < size; i++)
    put(self, storage, &(ol_window){.offset = ol_window_locate(window, i)},
        element_of(&self->recording->graph, value, i));
}

/* Splits the edits under a small window into single elements, and says whether all were small. This
 * keeps a loop linear that writes rows and reads elements, or the other way round. */
static bool split_edits(traced *self, const ol_storage *storage, const ol_window *window) {
  int64_t small = ol_min(MOST_SPLIT, storage->size / 8), size = ol_shape_size(&window->shape);
  for (int64_t i = 0; size <= small && i < size; i++) {
    int32_t owner = self->owners[ol_window_locate(window, i)];
    ol_window written = owner ? window_of_edit(self, owner) : (ol_window){0};
    int64_t count = ol_shape_size(&written.shape);
    if (count > small)
      return false;
    if (written.shape.rank == 0)
      continue;
    for (int64_t k = 1; k < count; k++) /* the first element keeps the edit's place */
      self->owners[ol_window_locate(&written, k)] = UNEDITED;
    self->edited -= count - 1;
    put_elements(self, storage, &written, self->edits[owner - 1].node);
  }
  return size <= small;
}

/* The values under a window whose edits have been split. */
static ol_id join_elements(traced *self, const ol_tensor *t) {
  ol_graph *g = &self->recording->graph;
  ol_piece pieces[MOST_SPLIT];
  int64_t size = ol_tensor_size(t);
  for (int64_t i = 0; i < size; i++) {
    int64_t position = ol_window_locate(&t->window, i);
    int32_t owner = self->owners[position];
    ol_id element = owner ? self->edits[owner - 1].node : element_of(g, self->node, position);
    if (t->window.shape.rank == 0)
      return element;
    pieces[i] = (ol_piece){.node = element, .offset = i};
  }
  return ol_embed(g, ol_tensor_dtype(t), ol_tensor_shape(t), pieces, size, true);
}

/* The old contents, with zeros where there are edits. */
static ol_id unedited_part(traced *self, int64_t size) {
  ol_graph *g = &self->recording->graph;
  ol_tensor mask;
  if (ol_failed(g) || ol_tensor_new(OL_FLOAT64, OL_VECTOR_SHAPE(size), &mask, &g->error) != OL_OK)
    return OL_NONE;
  double *keep = ol_tensor_data(&mask);
  for (int64_t i = 0; i < size; i++)
    keep[i] = self->owners[i] == UNEDITED;
  ol_id part = ol_only_where(g, ol_capture(g, &mask), ol_flat(g, self->node));
  ol_tensor_release(&mask);
  return part;
}

static void apply_edits(traced *self, const ol_storage *storage) {
  ol_graph *g = &self->recording->graph;
  ol_window all = ol_window_dense(OL_VECTOR_SHAPE(storage->size), 0);
  bool covered = self->edited == storage->size;
  if (!covered) /* `edits` always has room for one more */
    self->edits[self->edit_count] = ol_piece_at(g, unedited_part(self, storage->size), &all);
  ol_id node =
      ol_embed(g, storage->dtype, &all.shape, self->edits, self->edit_count + !covered, covered);
  if (node) {
    self->node = node;
    forget_edits(self);
  }
}

/* A storage is dense, though its node may be a transpose that was copied into it. The order of a
 * sum or a product goes by the strides, and must be that of eager evaluation. */
static ol_id as_stored(ol_graph *g, ol_id x) {
  return ol_rank_of(g, x) < 2 || ol_repeated_scalar(g, x) != x ? x : ol_make_dense(g, x);
}

ol_id ol_traced_read(ol_recording *recording, const ol_tensor *t) {
  traced *self = (traced *)t->storage->traced;
  if (!self)
    return ol_capture(&recording->graph, t);
  int32_t edit = find_edit(self, &t->window);
  if (edit > 0)
    return self->edits[edit - 1].node;
  if (edit == MIXED && split_edits(self, t->storage, &t->window))
    return join_elements(self, t);
  if (edit == MIXED)
    apply_edits(self, t->storage);
  return ol_view(&recording->graph, as_stored(&recording->graph, self->node), &t->window);
}

static void begin_tracing(ol_recording *recording, const ol_tensor *t) {
  ol_graph *g = &recording->graph;
  ol_tensor whole = {t->storage, ol_window_dense(OL_VECTOR_SHAPE(t->storage->size), 0)};
  bool outside = t->storage->born < recording->born;
  if (outside && ol_reserve(&recording->written, recording->written_count + 1, sizeof whole,
                            &g->error) != OL_OK)
    return;
  ol_id contents = ol_capture(g, &whole);
  if (contents && attach(recording, t->storage, contents, &g->error) && outside)
    recording->written[recording->written_count++] = ol_tensor_view(t, &whole.window);
}

void ol_traced_write(ol_recording *recording, const ol_tensor *t, ol_id value) {
  ol_graph *g = &recording->graph;
  value = ol_broadcast(g, ol_cast(g, value, ol_tensor_dtype(t)), ol_tensor_shape(t));
  if (ol_failed(g) || ol_tensor_size(t) == 0)
    return;
  if (!t->storage->traced)
    begin_tracing(recording, t);
  traced *self = (traced *)t->storage->traced;
  if (!self)
    return;
  t->storage->version++;
  if (ol_tensor_size(t) == t->storage->size && ol_window_is_dense(&t->window)) {
    self->node = value;
    forget_edits(self);
    return;
  }
  bool mixed = find_edit(self, &t->window) == MIXED;
  if (mixed && split_edits(self, t->storage, &t->window)) {
    put_elements(self, t->storage, &t->window, value);
    return;
  }
  if (mixed)
    apply_edits(self, t->storage);
  put(self, t->storage, &t->window, value);
}
