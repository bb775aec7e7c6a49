// Named time zones, through cctz. libc has only one zone for all of a process's threads.
#ifndef FRESHET_CZONES_H
#define FRESHET_CZONES_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Whether the system's database has the zone. It is read once, and kept.
int freshet_zone_exists(const char *name);

/// In seconds east of UTC.
int freshet_zone_offset(const char *name, long time);

/// As `strftime`. Returns the size, cut to the capacity.
size_t freshet_zone_format(const char *name, long time, const char *pattern, char *buffer, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
