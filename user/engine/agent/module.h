/* Switches the sites of one loaded file, in both lanes. */
#pragma once

#include "engine/agent/image.h"

/* `table` is from guest_enter. Code that cannot be written is a warning. */
int module_switch(struct switcher *switcher, struct image *image, struct agent_module *table,
		  size_t index, struct traceprobe_error *error);
