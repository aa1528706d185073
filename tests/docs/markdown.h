/* Splits a page of the manual into lines, and says where each stands. */
#pragma once

#include <glob.h>

#include "harness.h"
#include "support/array.h"

struct line {
	const char *text;
	const char *heading;  /* the nearest above, without its #s */
	const char *language; /* of its code block: "" if that names none, NULL outside one */
	int number;
	int block; /* the number of the line on which its code block opens */
	bool taken;
};

struct page {
	const char *path; /* from the top of the source tree */
	ARRAY(struct line) lines;
};

/* The README and docs/'s pages, as paths for page_read. */
glob_t pages_find(void);
/* Leaves out the fences. The caller frees `lines.items`. */
struct page page_read(const char *path);

/* Whether it is code or data, as all in a code block is unless that is marked "text". */
bool line_needs_test(const struct line *line);
