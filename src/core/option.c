#include "core/option.h"

#include "core/memory.h"

#include <ctype.h>
#include <string.h>

void ol_option_store(const ol_option *option, void *values, double value) {
  if (option->kind == OL_OPTION_OTHER) /* `values` may be NULL then */
    return;
  void *field = (char *)values + option->offset;
  if (option->kind == OL_OPTION_REAL)
    *(double *)field = value;
  else if (option->kind == OL_OPTION_INTEGER)
    *(int64_t *)field = value >= 0x1p63 ? INT64_MAX : (int64_t)value;
  else if (option->kind == OL_OPTION_BOOLEAN)
    *(bool *)field = value != 0;
  else
    *(int *)field = (int)value;
}

void ol_options_reset(const ol_option *options, void *values) {
  for (const ol_option *option = options; option && option->name; option++)
    ol_option_store(option, values, option->initial);
}

const char *ol_range_violation(ol_range range, double value) {
  switch (range) {
  case OL_FINITE:
    return isfinite(value) ? NULL : "finite";
  case OL_POSITIVE:
    return value > 0 && isfinite(value) ? NULL : "positive and finite";
  case OL_NON_NEGATIVE:
    return value >= 0 && isfinite(value) ? NULL : "finite and at least 0";
  case OL_LIMIT:
    return value >= 0 ? NULL : "at least 0";
  case OL_BELOW_ONE:
    return value >= 0 && value < 1 ? NULL : "at least 0 and below 1";
  case OL_UP_TO_ONE:
    return value >= 0 && value <= 1 ? NULL : "between 0 and 1";
  default:
    return isnan(value) ? "a number" : NULL;
  }
}

enum { LONGEST_WORD = 40 };

/* Edits that turn `a` into `b`, ignoring case; swapping two neighbours is one edit. */
static int edit_distance(const char *a, const char *b) {
  int rows = (int)strnlen(a, LONGEST_WORD), columns = (int)strnlen(b, LONGEST_WORD);
  int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
  for (int i = 0; i <= rows; i++)
    for (int j = 0; j <= columns; j++) {
      int64_t best = i + j;
      if (i && j) {
        bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
        best = ol_min(cost[i - 1][j - 1] + differ, ol_min(cost[i - 1][j], cost[i][j - 1]) + 1);
      }
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = ol_min(best, cost[i - 2][j - 2] + 1);
      cost[i][j] = (int)best;
    }
  return cost[rows][columns];
}

/* Whether `word` starts as `letters` does and has the rest of them in order: lr, learning_rate. */
static bool abbreviates(const char *letters, const char *word) {
  if (*letters != *word)
    return false;
  for (; *word && *letters; word++)
    letters += *letters == *word;
  return !*letters;
}

void ol_spelling_offer(ol_spelling *spelling, const char *candidate) {
  int distance = 2 * edit_distance(spelling->wrong, candidate);
  if (abbreviates(candidate, spelling->wrong) || abbreviates(spelling->wrong, candidate))
    distance = (int)ol_min(distance - 1, 5);
  if (!spelling->nearest || distance < spelling->distance) {
    spelling->nearest = candidate;
    spelling->distance = distance;
  }
}

/* Two edits, an abbreviation, or edits to at most half of the letters. */
bool ol_spelling_is_likely(const ol_spelling *spelling) {
  return spelling->distance <= ol_max(5, (int64_t)strnlen(spelling->wrong, LONGEST_WORD));
}
