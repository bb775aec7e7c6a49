// gumbo, within bounds. By itself it can't be stopped, takes any amount of memory, and ends the process
// on some odd pages.
#ifndef FRESHET_CGUMBO_H
#define FRESHET_CGUMBO_H

#include <gumbo.h>

typedef struct freshet_page freshet_page;

/// Asked now and then during a parse, with what has been used so far. Returning false ends it.
typedef bool (*freshet_page_guard)(void *context, size_t bytes, size_t allocations);

/// The text must outlive the page.
freshet_page *freshet_page_parse(const char *text, size_t size, freshet_page_guard guard, void *context);

/// Null if the guard ended the parse, or gumbo gave up.
const GumboNode *freshet_page_root(const freshet_page *page);

void freshet_page_free(freshet_page *page);

#endif
