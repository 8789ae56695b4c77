/* Up to five additions and multiplications in one pass: two terms and an operation between them.
 * Each rounds as its own kernel would. */
#pragma once

#include "kernels/dispatch.h"
#include "kernels/place.h"

/* s is one number, and a and b are arrays. */
typedef enum {
  OL_TERM_NUMBER,     /* s */
  OL_TERM_ARRAY,      /* a */
  OL_TERM_MULTIPLE,   /* s a */
  OL_TERM_PRODUCT,    /* a b */
  OL_TERM_SUM,        /* a + b */
  OL_TERM_DIFFERENCE, /* a - b */
  OL_TERM_SCALED,     /* s (a b) */
  OL_TERM_WEIGHTED,   /* (s a) b */
  OL_TERM_COUNT
} ol_term_form;

/* Of the first term x and the second y: x + y, x - y, x y and y - x. */
typedef enum { OL_JOIN_ADD, OL_JOIN_SUB, OL_JOIN_MUL, OL_JOIN_FROM, OL_JOIN_COUNT } ol_join;

/* By the forms of the terms, of which the second's may not be a later one than the first's. The
 * code is ol_operands, with a and b of the first term, those of the second, and then each one's s.
 */
typedef struct {
  ol_routine *routines[OL_TERM_COUNT][OL_TERM_COUNT][OL_JOIN_COUNT];
} ol_two_terms_table;

OL_REAL_KERNELS(ol_two_terms_table, ol_two_terms_kernels)
