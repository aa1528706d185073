/* Switches the sites of one loaded file, in both lanes. */
#pragma once

#include "engine/agent/image.h"

static inline bool file_has_own_sites(const struct file *file)
{
	return file->object && (file->object->own_site_count || file->object->registry.semaphores);
}

/* Fails if a stock probe of the file is wanted. */
int file_check_selection(const struct file *file, struct traceprobe_error *error);

/* Tells the stream that process `pid` has the same run-time categories. */
void module_define_runtime(struct switcher *switcher, const struct module *module, pid_t pid);

/* `table` is from guest_enter. */
int module_switch(struct switcher *switcher, struct image *image, struct agent_module *table,
		  size_t index, struct traceprobe_error *error);
