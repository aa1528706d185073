/* Plays a store: makes its spans nest, as viewers need them to, and gives them their ids. */
#pragma once

#include "read/store.h"

/*
 * Delivers the events in order of completion, once. Span edges and instants then strictly increase
 * on each thread, and no two spans partly overlap.
 */
int store_play(struct store *store, struct sink *sink, const struct job *job);
