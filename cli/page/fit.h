/* Makes the page's data small enough, whatever the trace, and safe inside a script element. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#define PAGE_MOST_ITEMS 16384
/* A list that was cut has a member beside it, with this after its key, that says by how many. */
#define PAGE_LEFT_OUT "_left_out"

/*
 * Shortens the lists and texts of whichever member is the largest, until page_dump would write at
 * most `size` bytes. Arguments become lists of "key=value", and a finding's value a text.
 */
void page_fit(json_t *root, size_t size);

/* Returns the size. `to` may be NULL. */
size_t page_dump(const json_t *data, FILE *to);
