#include "io/file_locale.h"

#include <pthread.h>

static locale_t file_locale;

static void make_locale(void) {
  file_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
  if (!file_locale)
    file_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t ol_file_locale(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_locale);
  return file_locale;
}
