#include "engine/bpf/programs.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>

#include "engine/bpf/uprobe.h"
#include "support/cleanup.h"
#include <buffered.skel.h>
#include <core.skel.h>

#define SIDE_RING_SIZE (1U << 20)
#define REQUEST_RING_SIZE (1U << 20)
#define COMFORTABLE_SHARD (4U << 20)
#define LARGEST_WAKE (1U << 20)

static struct bpf_map *shard_map(const struct core_bpf *skeleton, size_t index)
{
	char name[16];

	snprintf(name, sizeof(name), "shard%zu", index);
	return bpf_object__find_map_by_name(skeleton->obj, name);
}

/* A shard for each CPU, while that leaves each enough room for a burst. Sizes are powers of two. */
static void rings_size(struct programs *programs, struct control_settings *settings, uint64_t total)
{
	struct core_bpf *skeleton = programs->core;
	uint32_t shards = 1, size = PROGRAMS_SMALLEST_RING;

	while (shards < CONTROL_MAX_SHARDS && (int)shards < get_nprocs() &&
	       total / (2 * shards) >= COMFORTABLE_SHARD)
		shards *= 2;
	while (2 * (uint64_t)size <= total / shards && size < 1U << 30)
		size *= 2;
	for (size_t i = 0; i < CONTROL_MAX_SHARDS; i++)
		bpf_map__set_max_entries(shard_map(skeleton, i),
					 i < shards ? size : (uint32_t)getpagesize());
	bpf_map__set_max_entries(skeleton->maps.side_ring, SIDE_RING_SIZE);
	bpf_map__set_max_entries(skeleton->maps.requests, REQUEST_RING_SIZE);
	settings->shard_mask = shards - 1;
	settings->wake_bytes = MIN(size / 8, LARGEST_WAKE / 2);
	programs->ring_count = shards + 1;
}

static struct ring_map ring_of(const struct bpf_map *map)
{
	return (struct ring_map){ bpf_map__fd(map), bpf_map__max_entries(map) };
}

static void probe_program_prepare(const struct programs *programs, struct bpf_program *program)
{
	if (programs->features.has_multi)
		bpf_program__set_expected_attach_type(program, LINK_UPROBE_MULTI);
}

libbpf_print_fn_t programs_silence(void)
{
	libbpf_print_fn_t before = libbpf_set_print(NULL);

	if (getenv("TRACEPROBE_DEBUG"))
		libbpf_set_print(before);
	return before;
}

int programs_look_around(const struct programs *programs)
{
	programs->control->tracer_address = (uintptr_t)programs;
	return bpf_prog_test_run_opts(
		bpf_program__fd(programs->core->progs.look_around),
		&(struct bpf_test_run_opts){ .sz = sizeof(struct bpf_test_run_opts) });
}

/*
 * The flag's number differs between kernels, and BTF does not have it. So this thread forbids
 * itself the counter for a moment, in which no signal handler may run, and BPF looks.
 */
static void no_clock_flag_find(const struct programs *programs)
{
	uint64_t flag = UINT64_MAX;
	sigset_t all, before;
	int mode = 0;

	if (prctl(PR_GET_TSC, &mode) < 0 || mode != PR_TSC_ENABLE)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	for (int round = 0; round < 6; round++) {
		bool is_forbidden = round % 2 == 0 && prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0;

		programs_look_around(programs);
		prctl(PR_SET_TSC, PR_TSC_ENABLE);
		flag &= is_forbidden ? programs->control->tracer_flags
				     : ~programs->control->tracer_flags;
		flag = round % 2 || is_forbidden ? flag : 0;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	programs->control->no_clock_flag = flag;
}

static const struct bpf_program *call_exit_program(const struct programs *programs)
{
	return programs->settings.can_hold ? programs->core->progs.hold_at_call_exit
					   : programs->core->progs.tell_at_call_exit;
}

bool programs_has_call_hook(const struct programs *programs)
{
	return !programs->core->links.tell_at_mapping;
}

int programs_hook_calls(struct programs *programs, struct traceprobe_error *error)
{
	struct core_bpf *core = programs->core;

	core->links.hold_at_call_exit = bpf_program__attach(core->progs.hold_at_call_exit);
	if (!core->links.hold_at_call_exit)
		return features_explain("follow new code", errno, error);
	bpf_link__destroy(TAKE(core->links.tell_at_mapping, NULL));
	return 0;
}

static int hooks_note(const struct programs *programs, const struct bpf_object *object)
{
	struct bpf_program *program = NULL;

	while ((program = bpf_object__next_program(object, program)))
		if (strstr(bpf_program__section_name(program), "tp") &&
		    bpf_program__fd(program) >= 0 && program != call_exit_program(programs) &&
		    program != programs->core->progs.tell_at_mapping &&
		    !ARRAY_PUSH(*programs->hooks, bpf_program__fd(program)))
			return -ENOMEM;
	return 0;
}

static uint64_t misses_of(int program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.recursion_misses : 0;
}

uint64_t programs_missed_events(const struct programs *programs)
{
	uint64_t misses = 0;

	ARRAY_EACH(program, *programs->hooks)
		misses += misses_of(*program);
	return misses;
}

uint64_t programs_missed_code(const struct programs *programs)
{
	return misses_of(bpf_program__fd(call_exit_program(programs))) +
	       misses_of(bpf_program__fd(programs->core->progs.tell_at_mapping));
}

static int load_and_hook(struct programs *programs, struct control_settings *settings,
			 uint64_t buffer_size, bool wants_no_sites)
{
	struct core_bpf *skeleton = programs->core = core_bpf__open();
	/* On older kernels every page fault would pass that tracepoint. */
	bool puts_off_calls = wants_no_sites && programs->features.can_hold;
	int result;

	if (!skeleton || !(programs->hooks = calloc(1, sizeof(*programs->hooks))))
		return -errno;
	settings->can_hold = programs->features.can_hold;
	rings_size(programs, settings, buffer_size);
	memcpy((void *)&skeleton->rodata->settings, settings, sizeof(*settings));
	programs->settings = *settings;
	probe_program_prepare(programs, skeleton->progs.on_site);
	probe_program_prepare(programs, skeleton->progs.on_gate);
	bpf_program__set_autoload(skeleton->progs.on_inherited_gate, !settings->can_hold);
	bpf_program__set_autoload(skeleton->progs.select_running, settings->selects);
	bpf_program__set_autoload(skeleton->progs.on_cgroup_change, settings->selects);
	bpf_program__set_autoload(skeleton->progs.tell_at_call_exit, !settings->can_hold);
	bpf_program__set_autoload(skeleton->progs.hold_at_call_exit, settings->can_hold);
	bpf_program__set_autoload(skeleton->progs.tell_at_mapping, puts_off_calls);
	bpf_program__set_autoattach(skeleton->progs.hold_at_call_exit, !puts_off_calls);
	bpf_program__set_flags(skeleton->progs.hold_at_call_exit, BPF_F_SLEEPABLE);
	result = core_bpf__load(skeleton);
	if (result < 0)
		return result;
	programs->control = &skeleton->bss->control;
	result = programs_look_around(programs) ?: hooks_note(programs, skeleton->obj);
	no_clock_flag_find(programs);
	return result ? result : core_bpf__attach(skeleton);
}

int programs_load(struct programs *programs, struct control_settings settings, uint64_t buffer_size,
		  bool wants_no_sites, struct traceprobe_error *error)
{
	libbpf_print_fn_t printer = programs_silence();
	int result;

	features_probe(&programs->features);
	result = load_and_hook(programs, &settings, buffer_size, wants_no_sites);
	libbpf_set_print(printer);
	/* EACCES is the verifier's refusal, and says nothing of privileges. */
	if (result < 0)
		return features_explain("load the BPF programs",
					result == -EACCES ? EINVAL : -result, error);
	for (size_t i = 0; i + 1 < programs->ring_count; i++)
		programs->rings[i] = ring_of(shard_map(programs->core, i));
	programs->rings[programs->ring_count - 1] = ring_of(programs->core->maps.side_ring);
	programs->requests = ring_of(programs->core->maps.requests);
	return 0;
}

void programs_unload(struct programs *programs)
{
	buffered_bpf__destroy(programs->buffered);
	core_bpf__destroy(programs->core);
	if (programs->hooks)
		free(programs->hooks->items);
	free(programs->hooks);
	free(programs->is_site_off.items);
	*programs = (struct programs){ 0 };
}

int programs_probe_fd(const struct programs *programs, enum probe_program program)
{
	if (program == PROBE_HANDOVER)
		return bpf_program__fd(programs->buffered->progs.on_handover);
	if (program == PROBE_INHERITED_GATE)
		return bpf_program__fd(programs->core->progs.on_inherited_gate);
	return bpf_program__fd(program == PROBE_SITE ? programs->core->progs.on_site
						     : programs->core->progs.on_gate);
}

int programs_load_part(const struct programs *programs, struct bpf_object *part)
{
	libbpf_print_fn_t printer = programs_silence();
	struct bpf_map *map = NULL;
	int result = 0;

	while (result == 0 && (map = bpf_object__next_map(part, map))) {
		const char *name = bpf_map__name(map);
		const struct bpf_map *shared =
			strstr(name, ".bss")
				? programs->core->maps.bss
				: bpf_object__find_map_by_name(programs->core->obj, name);

		result = shared ? bpf_map__reuse_fd(map, bpf_map__fd(shared)) : 0;
	}
	result = result ? result : bpf_object__load(part);
	result = result ? result : hooks_note(programs, part);
	libbpf_set_print(printer);
	return result == -EACCES ? -EINVAL : result;
}

static int buffered_load_and_hook(const struct programs *programs, struct buffered_bpf *lane)
{
	bool is_old = !features_exit_has_memory();
	int result;

	memcpy((void *)&lane->rodata->settings, &programs->settings, sizeof(programs->settings));
	probe_program_prepare(programs, lane->progs.on_handover);
	bpf_program__set_autoload(lane->progs.tail_at_fork, programs_has_children(programs));
	bpf_program__set_autoload(lane->progs.tail_at_exec, !is_old);
	bpf_program__set_autoload(lane->progs.tail_at_signal, is_old);
	bpf_program__set_autoload(lane->progs.tail_at_syscall, is_old);
	result = programs_load_part(programs, lane->obj);
	return result ? result : buffered_bpf__attach(lane);
}

int programs_load_buffered(struct programs *programs, struct traceprobe_error *error)
{
	libbpf_print_fn_t printer;
	struct buffered_bpf *lane;
	int result;

	if (programs->buffered)
		return 0;
	printer = programs_silence();
	lane = buffered_bpf__open();
	result = lane ? buffered_load_and_hook(programs, lane) : -errno;
	libbpf_set_print(printer);
	if (result < 0) {
		buffered_bpf__destroy(lane);
		return features_explain("load the buffered lane's BPF programs", -result, error);
	}
	programs->buffered = lane;
	return 0;
}

int programs_iterate(int link_fd)
{
	AUTO_CLOSE int iterator = bpf_iter_create(link_fd);
	char nothing;

	while (iterator >= 0 && read(iterator, &nothing, 1) < 0 && errno == EAGAIN)
		continue;
	return iterator < 0 ? iterator : 0;
}

static struct site_spec spec_of(const struct site *site)
{
	struct site_spec spec = { site->pair, site->kind, site->value_count, .flags = site->flags };

	/* The others may end on another thread, or are no spans of this one. */
	spec.may_be_stashed = site->kind >= TRACEPROBE_KIND_SCOPE &&
			      site->kind <= TRACEPROBE_KIND_END &&
			      !(site->flags & (TRACEPROBE_SITE_ASYNC | RECORD_SITE_GOROUTINE));
	for (size_t i = 0; i < site->value_count; i++) {
		spec.operands[i] = site->values[i].operand;
		if (spec.operands[i].length)
			spec.operands[spec.operands[i].length - 1] =
				site->values[spec.operands[i].length - 1].operand;
		spec.has_strings |= TRACEPROBE_VALUE_IS_STRING(spec.operands[i].type);
	}
	return spec;
}

int programs_add_site(struct programs *programs, uint32_t id, const struct site *site,
		      struct traceprobe_error *error)
{
	struct bpf_map *map = id < CONTROL_FIRST_SPECS ? programs->core->maps.first_specs
						       : programs->core->maps.specs;
	struct site_spec spec = spec_of(site);

	if (bpf_map_update_elem(bpf_map__fd(map), &id, &spec, BPF_ANY) == 0)
		return 0;
	return error_system(error, E2BIG,
			    "a session has room for %u direct sites: select fewer categories",
			    CONTROL_MAX_SPECS);
}

void programs_admit(struct programs *programs, const struct catalog *catalog)
{
	struct control_state *control = programs->control;
	bool some_go_off = false;

	for (const struct category *each = catalog->categories; each; each = each->hh.next) {
		bool is_admitted = each->is_wanted || each->is_on;

		some_go_off |= control->wanted[each->id] && !is_admitted;
		control->wanted[each->id] = is_admitted;
	}
	control->epoch += some_go_off;
}

static int processes_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->core->maps.processes);
}

int programs_add_process(struct programs *programs, pid_t pid)
{
	int result = bpf_map_update_elem(processes_fd(programs), &pid,
					 &(struct control_process){ 0 }, BPF_ANY);

	__atomic_add_fetch(&programs->control->process_changes, 1, __ATOMIC_RELEASE);
	return result;
}

void programs_update_process(struct programs *programs, pid_t pid, struct control_process *process)
{
	struct control_process before;

	if (bpf_map_lookup_elem(processes_fd(programs), &pid, &before) < 0)
		return;
	process->is_selected = before.is_selected;
	bpf_map_update_elem(processes_fd(programs), &pid, process, BPF_EXIST);
}

void programs_remove_process(struct programs *programs, pid_t pid)
{
	bpf_map_delete_elem(processes_fd(programs), &pid);
}

bool programs_has_process(const struct programs *programs, pid_t pid)
{
	struct control_process present;

	return bpf_map_lookup_elem(processes_fd(programs), &pid, &present) == 0;
}

pid_t programs_next_process(const struct programs *programs, pid_t pid)
{
	return bpf_map_get_next_key(processes_fd(programs), pid ? &pid : NULL, &pid) == 0 ? pid : 0;
}
