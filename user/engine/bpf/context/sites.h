/* The sites of the kernel.* categories, which lie in no file. */
#pragma once

#include <control_context.h>

#include "collect/catalog.h"

const char *context_category_text(enum kernel_category which);

/* Defines the category's sites, and tells BPF their ids. */
int context_sites_define(struct catalog *catalog, struct control_context *ids,
			 enum kernel_category which, struct traceprobe_error *error);
