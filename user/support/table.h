/* uthash, set to report a failed allocation and not to exit. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

/* After a HASH_ADD: whether the item really is in the table. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)

/* Empties a table whose items each came from malloc. */
#define HASH_FREE_ALL(table) \
	do { \
		__typeof__(table) item_ = (table), next_; \
\
		HASH_CLEAR(hh, table); \
		for (; item_; item_ = next_) { \
			next_ = item_->hh.next; \
			free(item_); \
		} \
	} while (0)
