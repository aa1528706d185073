/* Makes the spans of a store nest, as viewers need them to. */
#pragma once

#include "read/store.h"

/*
 * Afterwards, span edges and instants strictly increase on each thread, and no two spans partly
 * overlap. `name` is for the warning about those that did. `order` is left sorted by the
 * times at which the entries began.
 */
int store_nest(struct store *store, const char *name, const struct job *job);
