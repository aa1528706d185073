/* uthash, set to report a failed allocation and not to exit. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

/* After a HASH_ADD: whether the item really is in the table. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
