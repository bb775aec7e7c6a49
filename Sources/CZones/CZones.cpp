#include "CZones.h"

#include <cctz/time_zone.h>

static cctz::time_zone zone(const char *name) {
  cctz::time_zone loaded;
  cctz::load_time_zone(name, &loaded);
  return loaded;
}

static cctz::time_point<cctz::seconds> moment(long time) {
  return cctz::time_point<cctz::seconds>(cctz::seconds(time));
}

int freshet_zone_exists(const char *name) {
  cctz::time_zone loaded;
  return cctz::load_time_zone(name, &loaded);
}

int freshet_zone_offset(const char *name, long time) { return zone(name).lookup(moment(time)).offset; }

size_t freshet_zone_format(const char *name, long time, const char *pattern, char *buffer, size_t capacity) {
  return cctz::format(pattern, moment(time), zone(name)).copy(buffer, capacity);
}
