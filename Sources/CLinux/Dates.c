#include "CLinux.h"

#include <time.h>

const char *freshet_strptime(const char *text, const char *pattern, struct tm *parts) {
  return strptime(text, pattern, parts);
}
