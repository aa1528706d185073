/* Finds the events that several files of one recording share, as overlapping snapshots do. */
#pragma once

#include "read/store.h"

/*
 * Keeps the fullest copy of each, and takes the others off the summary's count. Two entries are of
 * one recording if `recordings` holds the same for their parts. False if memory ran out.
 */
bool store_drop_copies(struct store *store, const size_t *recordings);
