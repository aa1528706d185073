/* Categories that a process makes at run time, as the Node.js package does. */
#pragma once

#include "engine/bpf/target.h"
#include "sites/mappings.h"

/* Reads the names that are new in the file's registry. */
int runtime_read(struct attacher *attacher, struct use *use, const struct mappings *mappings,
		 const struct mapping *mapping, struct traceprobe_error *error);

int runtime_extend(struct attacher *attacher, const struct target *target, struct use *use,
		   struct traceprobe_error *error);
void runtime_trim(struct use *use);
void runtime_clear(struct use *use);
