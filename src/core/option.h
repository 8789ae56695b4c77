/* An option is declared once, as a row that gives its field, default and range. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  OL_OPTION_REAL,    /* a double; by custom, a default of NAN means "not given" */
  OL_OPTION_INTEGER, /* an int64_t; by custom, a default of -1 means "not given" */
  OL_OPTION_BOOLEAN, /* a bool */
  OL_OPTION_CHOICE,  /* an int or enum: the position in `choices`; -1 means "not given" */
  OL_OPTION_OTHER    /* a valid key that has no field: its binding reads it */
} ol_option_kind;

typedef enum {
  OL_ANY, /* anything but NaN */
  OL_FINITE,
  OL_POSITIVE,     /* (0, inf) */
  OL_NON_NEGATIVE, /* [0, inf) */
  OL_LIMIT,        /* [0, inf]; an integer option reads infinity as INT64_MAX */
  OL_BELOW_ONE,    /* [0, 1) */
  OL_UP_TO_ONE     /* [0, 1] */
} ol_range;

/* A list of these ends with {0}. */
typedef struct {
  const char *name;
  ol_option_kind kind;
  ol_range range;
  size_t offset;
  double initial;
  const char *const *choices; /* ends with NULL */
} ol_option;

#define OL_REAL(Struct, field, initial, range)                                                     \
  { #field, OL_OPTION_REAL, range, offsetof(Struct, field), initial, NULL }
#define OL_INTEGER(Struct, field, initial, range)                                                  \
  { #field, OL_OPTION_INTEGER, range, offsetof(Struct, field), initial, NULL }
#define OL_BOOLEAN(Struct, field, initial)                                                         \
  { #field, OL_OPTION_BOOLEAN, OL_ANY, offsetof(Struct, field), initial, NULL }
#define OL_CHOICE(Struct, field, initial, choices)                                                 \
  { #field, OL_OPTION_CHOICE, OL_ANY, offsetof(Struct, field), initial, choices }
#define OL_OTHER(name)                                                                             \
  { name, OL_OPTION_OTHER, OL_ANY, 0, 0, NULL }

/* Gives every field of `values` its default. `options` may be NULL. */
void ol_options_reset(const ol_option *options, void *values);

/* Sets one field, without checking its range. */
void ol_option_store(const ol_option *option, void *values, double value);

/* NULL if `value` is in range, and otherwise the range in words. */
const char *ol_range_violation(ol_range range, double value);

/* Finds the nearest valid spelling: start with {.wrong = word}, then offer each candidate. */
typedef struct {
  const char *wrong;
  const char *nearest; /* NULL until one is offered */
  int distance;
} ol_spelling;

void ol_spelling_offer(ol_spelling *spelling, const char *candidate);

/* Whether the nearest is near enough to be what was meant. */
bool ol_spelling_is_likely(const ol_spelling *spelling);
