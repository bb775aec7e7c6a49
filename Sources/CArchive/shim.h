#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

// libarchive gives names in the thread's locale, and none at all if that can't spell them.
static inline locale_t freshet_new_utf8_locale(void) { return newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0); }

static inline int freshet_entry_is_folder(struct archive_entry *entry) {
  return archive_entry_filetype(entry) == AE_IFDIR;
}

static inline int freshet_entry_is_file(struct archive_entry *entry) {
  return archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == NULL;
}
