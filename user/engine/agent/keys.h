/*
 * Direct events travel as those of a batch do, in one pool of the session's, so that they are as
 * small and as quick to decode. A site's key there is its id, and a scope's end has its begin's.
 */
#pragma once

#include "engine/files.h"

/* Defines the group's direct sites, and puts their keys in the file's site_ids. */
int group_define_keys(struct catalog *catalog, uint32_t pool, struct file *file,
		      const struct file_group *group, struct traceprobe_error *error);
