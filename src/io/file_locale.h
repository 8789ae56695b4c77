/* The locale of files, whatever the program's own is: decimal points, and names in UTF-8. */
#pragma once

#include <locale.h>

/* For uselocale and the *_l functions. */
locale_t ol_file_locale(void);
