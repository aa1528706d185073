#include "attach/programs.h"

#include <bpf/bpf.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "attach/links.h"
#include "support/cleanup.h"
#include <traceprobe.skel.h>

#define SIDE_RING_SIZE (1U << 20)
#define REQUEST_RING_SIZE (1U << 20)
#define COMFORTABLE_SHARD (4U << 20)
#define LARGEST_WAKE (1U << 20)

static struct bpf_map *shard_map(const struct skeleton *skeleton, size_t index)
{
	char name[16];

	snprintf(name, sizeof(name), "shard%zu", index);
	return bpf_object__find_map_by_name(skeleton->obj, name);
}

/* A shard for each CPU, while that leaves each enough room for a burst. Sizes are powers of two. */
static void rings_size(struct programs *programs, struct control_settings *settings, uint64_t total)
{
	struct skeleton *skeleton = programs->skeleton;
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

static struct bpf_program *probe_program(const struct programs *programs,
					 enum probe_program program)
{
	struct bpf_program *all[] = { programs->skeleton->progs.on_site,
				      programs->skeleton->progs.on_handover,
				      programs->skeleton->progs.on_gate };

	return all[program];
}

/* libbpf prints through one global function, which is silenced only while we call it. */
static libbpf_print_fn_t libbpf_silence(void)
{
	libbpf_print_fn_t before = libbpf_set_print(NULL);

	if (getenv("TRACEPROBE_DEBUG"))
		libbpf_set_print(before);
	return before;
}

static int hook(struct bpf_program *program, struct bpf_link **link)
{
	*link = bpf_program__attach(program);
	return *link ? 0 : -errno;
}

#define HOOK(skeleton, name) hook((skeleton)->progs.name, &(skeleton)->links.name)

static int load_and_hook(struct programs *programs, struct control_settings *settings,
			 uint64_t buffer_size)
{
	struct skeleton *skeleton = programs->skeleton = skeleton__open();
	int result;

	if (!skeleton)
		return -errno;
	rings_size(programs, settings, buffer_size);
	memcpy((void *)&skeleton->rodata->settings, settings, sizeof(*settings));
	for (int i = PROBE_SITE; i <= PROBE_GATE && programs->features.has_multi; i++)
		bpf_program__set_expected_attach_type(probe_program(programs, i),
						      LINK_UPROBE_MULTI);
	result = skeleton__load(skeleton);
	if (result == 0)
		result = bpf_prog_test_run_opts(
			bpf_program__fd(skeleton->progs.look_around),
			&(struct bpf_test_run_opts){ .sz = sizeof(struct bpf_test_run_opts) });
	result = result ? result : HOOK(skeleton, on_task_exit);
	result = result ? result : HOOK(skeleton, on_exec);
	result = result ? result : HOOK(skeleton, on_rename);
	result = result || !settings->follow ? result : HOOK(skeleton, on_new_task);
	return result ? result : HOOK(skeleton, sweep);
}

int programs_load(struct programs *programs, struct control_settings settings, uint64_t buffer_size,
		  struct traceprobe_error *error)
{
	libbpf_print_fn_t printer = libbpf_silence();
	int result;

	features_probe(&programs->features);
	result = load_and_hook(programs, &settings, buffer_size);
	libbpf_set_print(printer);
/* EACCES is the verifier's refusal, and says nothing of privileges. */
if (result < 0) return features_explain("load the BPF programs", result == -EACCES ? EINVAL : -result, error);
	programs->control = &programs->skeleton->bss->control;
	for (size_t i = 0; i + 1 < programs->ring_count; i++)
		programs->rings[i] = ring_of(shard_map(programs->skeleton, i));
	programs->rings[programs->ring_count - 1] = ring_of(programs->skeleton->maps.side_ring);
	programs->requests = ring_of(programs->skeleton->maps.requests);
	return 0;
}

void programs_unload(struct programs *programs)
{
	skeleton__destroy(programs->skeleton);
	*programs = (struct programs){ 0 };
}

int programs_probe_fd(const struct programs *programs, enum probe_program program)
{
	return bpf_program__fd(probe_program(programs, program));
}

int programs_watch_tails(struct programs *programs, struct traceprobe_error *error)
{
	struct skeleton *skeleton = programs->skeleton;
	libbpf_print_fn_t printer;
	int result = 0;

	if (programs->watches_tails)
		return 0;
	printer = libbpf_silence();
	if (!programs->control->exit_has_memory || HOOK(skeleton, tail_at_exec) < 0) {
		result = skeleton->links.tail_at_signal ? 0 : HOOK(skeleton, tail_at_signal);
		result = result ? result : HOOK(skeleton, tail_at_syscall);
	}
	libbpf_set_print(printer);
	if (result < 0)
		return features_explain("watch for exiting threads", -result, error);
	__atomic_store_n(&programs->watches_tails, true, __ATOMIC_RELEASE);
	return 0;
}

void programs_sweep(const struct programs *programs)
{
	AUTO_CLOSE int iterator = bpf_iter_create(bpf_link__fd(programs->skeleton->links.sweep));
	char nothing;

	if (iterator < 0)
		__atomic_add_fetch(&programs->control->sweep_retries, 1, __ATOMIC_RELAXED);
	while (iterator >= 0 && read(iterator, &nothing, 1) < 0 && errno == EAGAIN)
		continue;
}

int programs_add_spec(struct programs *programs, uint32_t site, const struct site_spec *spec)
{
	return bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.specs), &site, spec,
				   BPF_ANY);
}

static int processes_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->skeleton->maps.processes);
}

int programs_add_process(struct programs *programs, pid_t pid)
{
	return bpf_map_update_elem(processes_fd(programs), &pid, &(uint32_t){ 1 }, BPF_ANY);
}

void programs_remove_process(struct programs *programs, pid_t pid)
{
	bpf_map_delete_elem(processes_fd(programs), &pid);
}

bool programs_has_process(const struct programs *programs, pid_t pid)
{
	uint32_t present;

	return bpf_map_lookup_elem(processes_fd(programs), &pid, &present) == 0;
}

pid_t programs_next_process(const struct programs *programs, pid_t pid)
{
	return bpf_map_get_next_key(processes_fd(programs), pid ? &pid : NULL, &pid) == 0 ? pid : 0;
}
