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

enum { UNEDITED = 0, MIXED = -1 };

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

/* The edit that has exactly this window, or UNEDITED if none touches it, or MIXED. */
static int32_t find_edit(const traced *self, const ol_window *window) {
  int64_t size = self->edit_count ? ol_shape_size(&window->shape) : 0;
  for (int64_t i = 0; i < size; i++) {
    int32_t owner = self->owners[ol_window_locate(window, i)];
    if (owner == UNEDITED)
      continue;
    ol_window written = self->recording->graph.patterns[self->edits[owner - 1].pattern].window;
    written.offset = self->edits[owner - 1].offset;
    return ol_window_equal(&written, window) ? owner : MIXED;
  }
  return UNEDITED;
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

ol_id ol_traced_read(ol_recording *recording, const ol_tensor *t) {
  traced *self = (traced *)t->storage->traced;
  if (!self)
    return ol_capture(&recording->graph, t);
  int32_t edit = find_edit(self, &t->window);
  if (edit > 0)
    return self->edits[edit - 1].node;
  if (edit == MIXED)
    apply_edits(self, t->storage);
  return ol_view(&recording->graph, self->node, &t->window);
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

static void add_edit(traced *self, const ol_tensor *t, ol_id value) {
  ol_graph *g = &self->recording->graph;
  ol_piece edit = ol_piece_at(g, value, &t->window);
  if (!self->owners && !ol_failed(g))
    self->owners = ol_alloc_zero(t->storage->size, sizeof *self->owners, &g->error);
  if (ol_failed(g) || ol_reserve(&self->edits, self->edit_count + 2, sizeof edit, &g->error))
    return;
  self->edits[self->edit_count++] = edit;
  for (int64_t i = 0, size = ol_tensor_size(t); i < size; i++)
    self->owners[ol_window_locate(&t->window, i)] = self->edit_count;
  self->edited += ol_tensor_size(t);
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
  int32_t edit = find_edit(self, &t->window);
  if (edit == MIXED)
    apply_edits(self, t->storage);
  if (edit > 0)
    self->edits[edit - 1].node = value;
  else
    add_edit(self, t, value);
}
