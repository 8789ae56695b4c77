/* Each block of lines is shared among the threads. They count its lines and colons, which says
 * where each share's rows and entries go, and then parse straight into the matrix. */
#include "io/libsvm.h"

#include "core/memory.h"
#include "core/threads.h"
#include "io/number.h"
#include "io/text.h"

#include <inttypes.h>
#include <string.h>

enum { SMALLEST_SHARE = 32 << 10 };

typedef struct {
  const char *begin, *end;
  int64_t lines, colons; /* bounds on its rows and entries: comments and queries are neither */
  int64_t first_line, first_row, first_entry;
  int64_t rows, entries, columns;
  ol_error err;
} share;

typedef struct {
  int64_t origin, column_limit;
  bool limit_given;
  ol_sparse *a;
  double *labels;
  share *shares;
} reader;

static bool ends_row(char c) { return c == '\n' || c == '#'; }
static bool ends_word(char c) { return ol_is_blank(c) || ends_row(c); }

static ol_status refuse_label(const char *at, int64_t line, ol_error *err) {
  ol_excerpt word = ol_excerpt_word(at);
  double label;
  const char *after = ol_parse_real(at, &label);
  if (after && *after == ':')
    return ol_fail_at(err, line, "the row has no label: it starts with '%s'", word.text);
  if (after && *after == ',')
    return ol_fail_at(err, line,
                      "the label '%s' has a comma: multilabel files are not supported (and "
                      "ol.load_csv reads comma-separated tables)",
                      word.text);
  return ol_fail_at(err, line, "the label '%s' is not a number", word.text);
}

static ol_status refuse_entry(const reader *r, const char *at, int64_t previous, int64_t line,
                              ol_error *err) {
  ol_excerpt word = ol_excerpt_word(at);
  int64_t index;
  const char *colon = ol_parse_count(at, &index);
  if (!colon || *colon != ':')
    return ol_fail_at(err, line, "expected index:value with a whole index from %d, got '%s'",
                      (int)r->origin, word.text);
  if (index < r->origin)
    return ol_fail_at(err, line,
                      "index 0, but indices start at 1; if this file's start at 0, pass "
                      "zero_based = true");
  if (index - r->origin == previous)
    return ol_fail_at(err, line,
                      "index %" PRId64 " is repeated; indices must be in ascending order", index);
  if (index - r->origin < previous)
    return ol_fail_at(err, line,
                      "index %" PRId64 " follows %" PRId64 "; indices must be in ascending order",
                      index, previous + r->origin);
  if (index - r->origin >= r->column_limit)
    return ol_fail_at(err, line, "index %" PRId64 " is past %s%" PRId64, index,
                      r->limit_given ? "features = " : "the limit of ", r->column_limit);
  return ol_fail_at(err, line, "the value in '%s' is not a number that float64 holds", word.text);
}

static const char *skip_query(const char *at) {
  int64_t query;
  const char *after = strncmp(at, "qid:", 4) == 0 ? ol_parse_count(at + 4, &query) : NULL;
  return after && ends_word(*after) ? ol_skip_blanks(after) : at;
}

/* Leaves `*cursor` at the row's comment or line end. */
static ol_status parse_row(const reader *r, share *s, const char **cursor, int64_t line) {
  int64_t row = s->first_row + s->rows;
  const char *at = ol_parse_real(*cursor, &r->labels[row]);
  if (!at || !ends_word(*at))
    return refuse_label(*cursor, line, &s->err);
  int32_t *column = r->a->column;
  double *value = r->a->value;
  int64_t entry = s->first_entry + s->entries, previous = -1;
  for (at = skip_query(ol_skip_blanks(at)); !ends_row(*at); entry++) {
    int64_t index;
    const char *after = ol_parse_count(at, &index);
    if (!after || *after != ':' || index - r->origin <= previous ||
        index - r->origin >= r->column_limit ||
        !(after = ol_parse_real(after + 1, &value[entry])) || !ends_word(*after))
      return refuse_entry(r, at, previous, line, &s->err);
    previous = index - r->origin;
    column[entry] = (int32_t)previous;
    at = ol_skip_blanks(after);
  }
  r->a->start[row + 1] = entry;
  s->rows++;
  s->entries = entry - s->first_entry;
  s->columns = ol_max(s->columns, previous + 1);
  *cursor = at;
  return OL_OK;
}

static void parse_share(void *context, int64_t first, int64_t last, int worker) {
  (void)first, (void)last;
  const reader *r = context;
  share *s = &r->shares[worker];
  int64_t line = s->first_line;
  for (const char *at = s->begin; at < s->end; at++, line++) {
    at = ol_skip_blanks(at);
    if (!ends_row(*at) && parse_row(r, s, &at, line) != OL_OK)
      return;
    if (*at == '#')
      at = memchr(at, '\n', (size_t)(s->end - at));
  }
}

static void count_share(void *context, int64_t first, int64_t last, int worker) {
  (void)first, (void)last;
  enum { RUN = 240 }; /* short enough to count in bytes, which vectorizes best */
  share *s = &((reader *)context)->shares[worker];
  for (const char *at = s->begin; at < s->end; at += ol_min(RUN, s->end - at)) {
    uint8_t lines = 0, colons = 0;
    int length = (int)ol_min(RUN, s->end - at);
#pragma omp simd reduction(+ : lines, colons)
    for (int i = 0; i < length; i++) {
      lines += at[i] == '\n';
      colons += at[i] == ':';
    }
    s->lines += lines;
    s->colons += colons;
  }
}

static void divide_block(const ol_text *text, int workers, share *shares) {
  const char *begin = text->at;
  for (int w = 0; w < workers; w++) {
    const char *aim = text->at + (text->end - text->at - 1) * (w + 1) / workers;
    const char *end = (const char *)memchr(aim, '\n', (size_t)(text->end - aim)) + 1;
    shares[w] = (share){.begin = begin, .end = end};
    begin = end;
  }
}

static ol_status reserve(reader *r, int64_t rows, int64_t entries, ol_error *err) {
  OL_TRY(ol_reserve(&r->labels, rows, sizeof *r->labels, err));
  OL_TRY(ol_reserve(&r->a->start, rows + 1, sizeof *r->a->start, err));
  OL_TRY(ol_reserve(&r->a->column, entries, sizeof *r->a->column, err));
  return ol_reserve(&r->a->value, entries, sizeof *r->a->value, err);
}

static ol_status make_room(reader *r, int workers, ol_text *text, ol_error *err) {
  int64_t rows = r->a->rows, entries = ol_sparse_entries(r->a);
  for (share *s = r->shares; s < r->shares + workers; s++) {
    s->first_line = text->line + 1;
    s->first_row = rows;
    s->first_entry = entries;
    text->line += s->lines;
    rows += s->lines;
    entries += s->colons;
  }
  if (rows > OL_SPARSE_MAX_DIM)
    return ol_fail(err, OL_IO, "it has more than the limit of %d rows", OL_SPARSE_MAX_DIM);
  /* A plain file's first block foretells the rest, so the arrays seldom have to move. */
  if (r->a->rows == 0 && !text->in->packed) {
    int64_t blocks = ol_ceil_div(text->in->most, text->in->taken);
    blocks += blocks / 8;
    if (reserve(r, rows * blocks, entries * blocks, err) == OL_OK)
      return OL_OK;
  }
  return reserve(r, rows, entries, err);
}

/* Adds a share to the matrix, closing the gap that the shares before it may have left. */
static void join_share(reader *r, const share *s) {
  ol_sparse *a = r->a;
  int64_t entries = ol_sparse_entries(a), gap = s->first_entry - entries;
  if (gap) {
    memmove(a->column + entries, a->column + s->first_entry, (size_t)s->entries * sizeof(int32_t));
    memmove(a->value + entries, a->value + s->first_entry, (size_t)s->entries * sizeof(double));
  }
  for (int64_t row = s->first_row; row < s->first_row + s->rows; row++) {
    r->labels[a->rows++] = r->labels[row];
    a->start[a->rows] = a->start[row + 1] - gap;
  }
  a->columns = ol_max(a->columns, s->columns);
}

static ol_status parse_block(reader *r, ol_text *text, ol_error *err) {
  int workers = ol_workers_for(text->end - text->at, SMALLEST_SHARE);
  divide_block(text, workers, r->shares);
  ol_parallel(workers, workers, count_share, r);
  OL_TRY(make_room(r, workers, text, err));
  ol_parallel(workers, workers, parse_share, r);
  for (const share *s = r->shares; s < r->shares + workers; s++) {
    if (s->err.status != OL_OK) {
      *err = s->err;
      return err->status;
    }
    join_share(r, s);
  }
  text->at = text->end;
  return OL_OK;
}

static ol_status parse_all(reader *r, ol_text *text, ol_tensor *labels, ol_error *err) {
  ol_sparse *a = r->a;
  OL_TRY(ol_text_fill(text, err));
  while (text->at != text->end) {
    OL_TRY(parse_block(r, text, err));
    OL_TRY(ol_text_fill(text, err));
  }
  if (a->rows == 0)
    return ol_fail(err, OL_IO, "the file has no rows of data");
  OL_TRY(ol_resize(&a->start, a->rows + 1, sizeof *a->start, err));
  OL_TRY(ol_resize(&a->column, ol_sparse_entries(a), sizeof *a->column, err));
  OL_TRY(ol_resize(&a->value, ol_sparse_entries(a), sizeof *a->value, err));
  OL_TRY(ol_tensor_new(OL_FLOAT64, OL_VECTOR_SHAPE(a->rows), labels, err));
  return ol_tensor_write(labels, OL_FLOAT64, r->labels, err);
}

ol_status ol_libsvm_parse(ol_input *in, void *libsvm, ol_error *err) {
  ol_libsvm *data = libsvm;
  OL_TRY(ol_sparse_new(0, ol_max(data->features, 0), 0, &data->matrix, err));
  reader r = {
      .origin = data->zero_based ? 0 : 1,
      .limit_given = data->features >= 0,
      .column_limit = data->features >= 0 ? data->features : OL_SPARSE_MAX_DIM,
      .a = data->matrix,
      .shares = ol_alloc(ol_threads(), sizeof(share), err),
  };
  ol_text text = {.in = in};
  ol_status status = r.shares ? parse_all(&r, &text, &data->labels, err) : OL_NO_MEMORY;
  ol_text_free(&text);
  ol_free(r.shares);
  ol_free(r.labels);
  return status;
}

void ol_libsvm_release(ol_libsvm *data) {
  ol_sparse_release(data->matrix);
  data->matrix = NULL;
  ol_tensor_release(&data->labels);
}
