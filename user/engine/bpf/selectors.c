#include "engine/bpf/selectors.h"

#include <bpf/bpf.h>
#include <fnmatch.h>
#include <limits.h>
#include <mntent.h>

#include "sites/process.h"
#include "support/cleanup.h"
#include <core.skel.h>

#define LONGEST_COMM 15
#define UNIT_TYPES "*.@(service|scope|slice|socket|mount|swap)"

/* How much of a glob stands for its first character. */
static size_t atom_size(const char *text)
{
	const char *at = text + 1;

	if (*text != '[')
		return *text == '\\' && text[1] ? 2 : 1;
	at += *at == '!' || *at == '^';
	for (at += *at == ']'; *at && *at != ']'; at++)
		if (at[0] == '[' && at[1] == ':' && strstr(at, ":]"))
			at = strstr(at, ":]") + 1;
		else if (*at == '\\' && at[1])
			at++;
	return *at ? (size_t)(at - text) + 1 : 1;
}

bool selector_glob_compile(const char *text, struct selector_glob *glob)
{
	unsigned state = 0;

	*glob = (struct selector_glob){ 0 };
	for (size_t size; *text && state < LONGEST_COMM; text += size) {
		char atom[256];

		size = atom_size(text);
		snprintf(atom, sizeof(atom), "%.*s", (int)size, text);
		if (*text == '*') {
			glob->stars |= 1U << state;
			continue;
		}
		state++;
		for (int byte = 1; byte <= UCHAR_MAX; byte++)
			if (size == 1 ? *text == '?' || (char)byte == *text
				      : !fnmatch(atom, (char[]){ (char)byte, 0 }, 0))
				glob->advances[byte] |= 1U << state;
	}
	glob->accepting = 1U << state;
	return state || glob->stars;
}

static int name_want(struct programs *programs, uint32_t depth, const char *name, uint16_t bit,
		     struct traceprobe_error *error)
{
	int map = bpf_map__fd(programs->core->maps.cgroup_names);
	struct selector_cgroup key = { .depth = depth };
	uint16_t bits = 0;

	if (depth > SELECTOR_MAX_DEPTH || strlen(name) >= sizeof(key.name) || !strcmp(name, ".."))
		return error_usage(error,
				   "no cgroup can be found by \"%.60s\": give its path as "
				   "/proc/PID/cgroup has it, %d deep at most",
				   name, SELECTOR_MAX_DEPTH);
	strcpy(key.name, name);
	bpf_map_lookup_elem(map, &key, &bits);
	bits |= bit;
	return bpf_map_update_elem(map, &key, &bits, BPF_ANY) < 0 ? error_no_memory(error) : 0;
}

/* The path may begin with the folder at which the hierarchy is mounted. NULL for one of version 1.
 */
static const char *path_in_hierarchy(const char *path)
{
	AUTO_FCLOSE FILE *mounts = process_open(getpid(), "mounts");
	char buffer[PATH_MAX];
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, buffer, sizeof(buffer))) {
		size_t size = strlen(mount.mnt_dir);

		if (!strncmp(mount.mnt_type, "cgroup", strlen("cgroup")) &&
		    !strncmp(path, mount.mnt_dir, size) && (!path[size] || path[size] == '/'))
			return strcmp(mount.mnt_type, "cgroup2") ? NULL : path + size;
	}
	return path + (strncmp(path, "0::", 3) ? 0 : 3);
}

static int path_load(struct programs *programs, const char *path, uint16_t bit,
		     struct traceprobe_error *error)
{
	struct control_selectors *selectors = &programs->control->selectors;
	const char *inner = path_in_hierarchy(path);
	AUTO_FREE char *copy = inner ? strdup(inner) : NULL;
	uint32_t depth = 0;

	if (!inner || !*path)
		return error_usage(error,
				   "\"%s\" is no cgroup of version 2: give the path that "
				   "follows 0:: in /proc/PID/cgroup",
				   path);
	if (!copy)
		return error_no_memory(error);
	for (char *rest = copy, *name; (name = strtok_r(rest, "/\r\n", &rest));) {
		if (!strcmp(name, "."))
			continue;
		if (name_want(programs, ++depth, name, bit, error) < 0)
			return -error->errnum;
		selectors->reaching[depth] |= bit;
	}
	selectors->paths |= bit;
	return 0;
}

static int unit_load(struct programs *programs, const char *unit, uint16_t bit,
		     struct traceprobe_error *error)
{
	char name[2 * SELECTOR_NAME_SIZE];

	if (!*unit || strpbrk(unit, "/*? "))
		return error_usage(error, "\"%s\" is no unit: give one name, such as nginx.service",
				   unit);
	snprintf(name, sizeof(name), "%s%s", unit,
		 fnmatch(UNIT_TYPES, unit, FNM_EXTMATCH) ? ".service" : "");
	programs->control->selectors.units |= bit;
	return name_want(programs, SELECTOR_ANY_DEPTH, name, bit, error);
}

static size_t count_of(const char *const *list)
{
	size_t count = 0;

	while (list && list[count])
		count++;
	return count;
}

int selectors_load(struct programs *programs, const struct traceprobe_session_options *options,
		   struct traceprobe_error *error)
{
	struct control_selectors *selectors = &programs->control->selectors;
	size_t paths = count_of(options->cgroups), units = count_of(options->units);
	int result = 0;

	if (count_of(options->comms) > SELECTORS_MAX || paths + units > SELECTORS_MAX)
		return error_usage(error,
				   "a session has room for %d names, and as many cgroups and "
				   "units: use a glob, or a cgroup above them",
				   SELECTORS_MAX);
	programs->control->selected.is_selected = true;
	selectors->glob_count = (uint32_t)count_of(options->comms);
	for (size_t i = 0; i < selectors->glob_count; i++)
		if (!selector_glob_compile(options->comms[i], &selectors->globs[i]))
			return error_usage(
				error,
				"no process has an empty name: give one as ps -o comm shows it");
	for (size_t i = 0; result == 0 && i < paths + units; i++)
		result = i < paths ? path_load(programs, options->cgroups[i], 1U << i, error)
				   : unit_load(programs, options->units[i - paths], 1U << i, error);
	return result;
}

int selectors_find_running(const struct programs *programs, struct traceprobe_error *error)
{
	int result = programs->settings.selects
			     ? programs_iterate(bpf_link__fd(programs->core->links.select_running))
			     : 0;

	return result < 0 ? features_explain("look for processes", -result, error) : 0;
}
