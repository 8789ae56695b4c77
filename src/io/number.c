#include "io/number.h"

#include "core/memory.h"
#include "io/file_locale.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The powers of ten that each type holds exactly. */
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
static const long double long_powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
                                          1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
                                          1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
                                          1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};

/* One operation on exact operands rounds correctly (Clinger, 1990). Rounding through a long double
 * does too, unless that lands midway between two doubles. False where neither serves. */
static inline bool scale_exactly(uint64_t digits, int64_t exponent, double *value) {
  int64_t size = exponent < 0 ? -exponent : exponent;
  if (digits <= (uint64_t)1 << DBL_MANT_DIG && size < OL_COUNT(powers)) {
    double exact = (double)(int64_t)digits;
    *value = exponent < 0 ? exact / powers[size] : exact * powers[size];
    return true;
  }
  if (LDBL_MANT_DIG < 64 || size >= OL_COUNT(long_powers))
    return false;
  long double wide = exponent < 0 ? digits / long_powers[size] : digits * long_powers[size];
  *value = (double)wide;
  long double mirrored = wide + (wide - *value);
  return wide == *value || mirrored != (double)mirrored;
}

static const char *parse_word(const char *at, double sign, double *value) {
  static const struct {
    const char *spelling;
    size_t length;
    double value;
  } words[] = {{"infinity", 8, INFINITY}, {"inf", 3, INFINITY}, {"nan", 3, NAN}};
  for (int i = 0; i < OL_COUNT(words); i++)
    if (strncasecmp_l(at, words[i].spelling, words[i].length, ol_file_locale()) == 0) {
      *value = sign * words[i].value;
      return at + words[i].length;
    }
  return NULL;
}

static inline const char *append_digits(const char *at, uint64_t *digits) {
  for (; ol_is_digit(*at); at++)
    *digits = *digits * 10 + (uint64_t)(*at - '0');
  return at;
}

static inline const char *parse_exponent(const char *at, int64_t *exponent) {
  enum { PAST_ANY_RANGE = 1 << 30 };
  const char *next = at + 1;
  bool negative = *next == '-';
  next += negative || *next == '+';
  if (!ol_is_digit(*next))
    return at;
  int64_t size = 0;
  for (; ol_is_digit(*next); next++)
    size = ol_min(size * 10 + (*next - '0'), PAST_ANY_RANGE);
  *exponent += negative ? -size : size;
  return next;
}

static bool digits_fit(const char *at, int64_t count) {
  enum { DIGITS_IN_64_BITS = 19 };
  for (; count > DIGITS_IN_64_BITS && (*at == '0' || *at == '.'); at++)
    count -= *at == '0';
  return count <= DIGITS_IN_64_BITS;
}

const char *ol_parse_real(const char *at, double *value) {
  static const double signs[] = {1, -1};
  double sign = signs[*at == '-'];
  at += (*at == '-') | (*at == '+');
  const char *first = at;
  uint64_t digits = 0;
  at = append_digits(at, &digits);
  int64_t count = at - first, exponent = 0;
  if (*at == '.') {
    const char *fraction = at + 1;
    at = append_digits(fraction, &digits);
    exponent = fraction - at;
    count -= exponent;
  }
  if (count == 0)
    return parse_word(first, sign, value);
  if (*at == 'e' || *at == 'E')
    at = parse_exponent(at, &exponent);
  double size;
  if (!digits_fit(first, count) || !scale_exactly(digits, exponent, &size)) {
    size = strtod_l(first, NULL, ol_file_locale());
    if (isinf(size))
      return NULL;
  }
  *value = sign * size;
  return at;
}

const char *ol_parse_integer(const char *at, int64_t *value) {
  if (!ol_is_digit(at[*at == '-' || *at == '+']))
    return NULL;
  char *end;
  errno = 0;
  *value = strtoll(at, &end, 10);
  return errno ? NULL : end;
}

void ol_print_real(FILE *file, double value) {
  char text[32] = "nan";
  double back = NAN;
  for (int digits = DBL_DIG; !isnan(value) && back != value && digits <= DBL_DECIMAL_DIG;
       digits++) {
    snprintf(text, sizeof text, "%.*g", digits, value);
    ol_parse_real(text, &back);
  }
  fputs(text, file);
  if (!strpbrk(text, ".en"))
    fputs(".0", file);
}
