#include "CGumbo.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdlib.h>

// All of a page's memory is in one list, so that a parse can be left at any point.
typedef struct block {
  struct block *previous;
  struct block *next;
  size_t size;
} block;

struct freshet_page {
  block blocks;
  size_t bytes;
  size_t allocations;
  freshet_page_guard guard;
  void *context;
  const GumboNode *root;
  jmp_buf escape;
};

static _Thread_local freshet_page *parsing;

static void *allocate(void *owner, size_t size) {
  freshet_page *page = owner;
  size += sizeof(block);
  page->bytes += size;
  bool isDue = ++page->allocations % 256 == 0 || size > 4096;
  block *made = !isDue || page->guard(page->context, page->bytes, page->allocations) ? malloc(size) : NULL;
  if (made == NULL) longjmp(page->escape, 1);
  *made = (block){&page->blocks, page->blocks.next, size};
  made->next->previous = made;
  page->blocks.next = made;
  return made + 1;
}

static void release(void *owner, void *memory) {
  if (memory == NULL) return;
  block *gone = (block *)memory - 1;
  ((freshet_page *)owner)->bytes -= gone->size;
  gone->previous->next = gone->next;
  gone->next->previous = gone->previous;
  free(gone);
}

// Debian builds gumbo with its assertions, and a page can fail them. This takes the place of libc's handler.
void __assert_fail(const char *claim, const char *file, unsigned int line, const char *function) {
  if (parsing != NULL) longjmp(parsing->escape, 1);
  void (*usual)(const char *, const char *, unsigned int, const char *) = dlsym(RTLD_NEXT, "__assert_fail");
  if (usual != NULL) usual(claim, file, line, function);
  abort();
}

freshet_page *freshet_page_parse(const char *text, size_t size, freshet_page_guard guard, void *context) {
  freshet_page *volatile page = calloc(1, sizeof(freshet_page));
  if (page == NULL) return NULL;
  page->blocks.previous = page->blocks.next = &page->blocks;
  page->guard = guard;
  page->context = context;
  GumboOptions options = kGumboDefaultOptions;
  options.allocator = allocate;
  options.deallocator = release;
  options.userdata = page;
  // Each error would keep a copy of the open elements.
  options.max_errors = 0;
  parsing = page;
  if (setjmp(page->escape) == 0) page->root = gumbo_parse_with_options(&options, text, size)->root;
  parsing = NULL;
  return page;
}

const GumboNode *freshet_page_root(const freshet_page *page) { return page == NULL ? NULL : page->root; }

void freshet_page_free(freshet_page *page) {
  while (page != NULL && page->blocks.next != &page->blocks) release(page, page->blocks.next + 1);
  free(page);
}
