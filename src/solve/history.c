#include "solve/history.h"

#include "kernels/vector.h"

#include <math.h>

const char *const ol_history_names[OL_HISTORY_COLUMNS] = {"iteration", "samples",   "seconds",
                                                          "value",     "grad_norm", "batch_value"};

/* Wide rows, which hold x, get room as they come; others get it all at the start. */
enum { MOST_ROWS = 2048, NARROW_ROW = 16 };

ol_status ol_history_start(ol_history *history, int64_t width, bool thinned, int64_t max_iter,
                           ol_error *err) {
  *history = (ol_history){.width = width, .limit = thinned ? MOST_ROWS : 0, .kept.stride = 1};
  int64_t rows = width <= NARROW_ROW ? ol_min(max_iter, MOST_ROWS) + 2 : 1;
  return ol_reserve(&history->rows, rows * width, sizeof(double), err);
}

ol_status ol_history_draft(ol_history *history, double **row, ol_error *err) {
  int64_t used = history->kept.count * history->width;
  OL_TRY(ol_reserve(&history->rows, used + history->width, sizeof(double), err));
  *row = history->rows + used;
  return OL_OK;
}

void ol_history_keep(ol_history *history) {
  int64_t width = history->width, count = ++history->kept.count;
  if (history->limit == 0 || count <= history->limit)
    return;
  for (int64_t row = 2; row < count; row += 2)
    ol_copy(width, history->rows + row * width, history->rows + row / 2 * width);
  history->kept.count = (count + 1) / 2;
  history->kept.stride = ol_max(ol_history_latest(history) / (history->kept.count - 1), 1);
}

ol_status ol_history_note_loss(ol_history *history, int64_t step, double loss, ol_error *err) {
  OL_TRY(ol_reserve(&history->losses, step + 1, sizeof loss, err));
  while (history->loss_count < step)
    history->losses[history->loss_count++] = NAN;
  history->losses[step] = loss;
  history->loss_count = step + 1;
  return OL_OK;
}

int64_t ol_history_latest(const ol_history *history) {
  int64_t count = history->kept.count;
  return count ? (int64_t)history->rows[(count - 1) * history->width + OL_HISTORY_ITERATION] : -1;
}

void ol_history_release(ol_history *history) {
  ol_free(history->rows);
  ol_free(history->losses);
  history->rows = history->losses = NULL;
}
