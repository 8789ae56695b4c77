/* Decimal numbers in text, whatever the locale. Each parser stops at the first character that is no
 * part of the number, so the text must have one, and gives that place, or NULL for no number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

static inline bool ol_is_digit(char c) { return (unsigned char)(c - '0') < 10; }

/* Correctly rounded. Takes "inf" and "nan" too, but no finite number that is too large. */
const char *ol_parse_real(const char *at, double *value);

/* Digits alone, up to INT64_MAX. */
static inline const char *ol_parse_count(const char *at, int64_t *value) {
  const char *first = at;
  int64_t sum = 0;
  for (; ol_is_digit(*at); at++)
    if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum))
      return NULL;
  *value = sum;
  return at == first ? NULL : at;
}

/* The same with a sign. */
const char *ol_parse_integer(const char *at, int64_t *value);

/* With no more digits than it takes to read the same value back, and never as an integer.
 * For use inside an ol_writer. */
void ol_print_real(FILE *file, double value);
