// SPDX-License-Identifier: GPL-3.0-or-later
// Fails each allocation of a reading in turn. This program replaces glibc's malloc, as a sanitizer
// would, so it cannot run under one.
#include "core/base/memory.h"
#include "tests/support/listing.h"

#include <errno.h>

static size_t allocations;
static size_t doomed; // the one that fails, from 1

#if defined(__GLIBC__) && !defined(SFIT_SANITIZED)
#define REPLACED __attribute__((visibility("default")))

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static bool fails(void) {
  if (!test_is_reading || ++allocations != doomed) {
    return false;
  }
  errno = ENOMEM;
  return true;
}

REPLACED void *malloc(size_t size) {
  return fails() ? NULL : real_malloc(size);
}

REPLACED void *calloc(size_t nmemb, size_t size) {
  return fails() ? NULL : real_calloc(nmemb, size);
}

REPLACED void *realloc(void *ptr, size_t size) {
  return fails() ? NULL : real_realloc(ptr, size);
}

REPLACED int posix_memalign(void **memptr, size_t alignment, size_t size) {
  *memptr = fails() ? NULL : real_memalign(alignment, size);
  return *memptr != NULL ? 0 : ENOMEM;
}
#endif

#define TREE "# a\n1\te\u0301\t_\tN\t_\t_\t2\t_\t_\t_\n2\tb\t_\tV\t_\t_\t0\t_\t_\t_\n"
#define ARFF "@attribute c {p,q}\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"

static const test_files cases[] = {
    {"format: conll, encoding: ASCII, cluster: 1",
     "templates: ['U%lower[-1,0]%x[0,0]', 'B%x[0,0]']", "a k A\nb k B\n", "c k\na k\n"},
    {"format: conllu, label: head", "templates: ['A%head.x[0,1]%x[0,3]', 'A%between[3]']", TREE,
     TREE},
    {"format: conll, header: true, comment: '#'", "columns: x, templates: ['U%x[0,0]']",
     "w x y\n# a = b\na 0.5 A\n", "a 2\n"},
    {"format: conllu, label: ne", "templates: ['U%x[0,1]']", "# global.columns = FORM NE\na\tA\n",
     NULL},
    {"format: jsonl, label: y", "templates: ['U%x[0,0]']", "{\"w\":[\"é\",\"b\"],\"y\":[1,2]}\n",
     "{\"w\":[\"é\"]}\n"},
    {"format: conll",
     "vectors: {v: pairs}, maps: {m: pairs}, lexicons: {l: pairs}, templates: ['U%vector[0,0,v]', "
     "'*%value[%map[-1,0,m]]', 'U%lexicon[0,0,l]%M[-1,0,\"\\u\"]']",
     "A A\nb B\n\nA A\n", "b\n"},
    {"format: crfsuite", "", "A\tx:2\nB\ty\n", "x\nC\ty\n"},
    {"format: libsvm", "", "1 qid:1 1:2\n2 qid:1 9:1\n", "qid:1 9:3\n"},
    {"format: libsvm, multilabel: true", "", "1,2 1:2\n 9:1\n", "2 9:3\n"},
    {"format: csv, label: y, group: g", "categorical: c",
     "title\ng,C,y\n1,e\u0301,1\n1,\"b\nc\",1.0\n", "c,g\né,2\n"},
    {"format: csv, header: false, label: 0", "", "a,1,2\n", "3,4\n"},
    {"format: csv, chosen: y, group: g, candidate: c", "per_candidate: x",
     "g,c,x,y\n1,a,2,0\n1,b,2,1\n", "g,c,x\n1,b,3\n"},
    {"format: csv, group: [d, g], grouping: first_row, cluster: d",
     "tokens: w, templates: ['U%x[0,2]'], missing: drop",
     "d,g,w,x,y\nk,1,a,1,A\n,,b,NA,B\nm,1,a,2,A\n", "d,g,w,x\nk,1,a,3\n"},
    {"format: csv, label_set: y, label_separator: ' '", "text: t, missing: indicator",
     "t,x,y\nb a b,1,p q\nc,,q\n", "t,x\na,?\n"},
    {"format: arff, label_set: labels.xml", "", ARFF "p,0,1\n{0 q}\n", ARFF "q,?,?\n"},
};

Test(memory, a_failed_allocation_is_an_error_or_changes_nothing) {
  test_write("pairs", "a 2\nb 3\n");
  test_write("labels.xml", "<labels><label name='a'/><label name='b'/></labels>");
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    doomed = allocations = 0;
    const char *whole = test_listing(cases[c]);
    const size_t count = allocations;
    if (count == 0) {
      cr_skip_test("malloc is not replaced");
    }
    cr_assert_null(strstr(whole, "error"), "%s", whole);
    for (doomed = 1; doomed <= count; doomed++) {
      allocations = 0;
      const char *found = test_listing(cases[c]);
      cr_expect(strcmp(found, whole) == 0 || strstr(found, "error: out of memory") == found,
                "%s, allocation %zu: %s", cases[c].data, doomed, found);
    }
  }
}
