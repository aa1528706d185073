#include "engine/bpf/context/sampler.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define TURN_MS 10
#define TRIM_NS NS_PER_S
#define VDSO_SIZE (16U << 10)

/*
 * Code that keeps no frame pointer leaves any number in its place, so the stack ends with the last
 * address that is in a file. Those before it that are in none are code made at run time.
 */
static size_t frames_trusted(const struct frame *frames, size_t count)
{
	while (count > 1 && !frames[count - 1].module)
		count--;
	return count;
}

static void stack_name(struct sampler *sampler, struct control_stack *stack)
{
	struct record_sample *record = sampler->record;
	struct frame frames[RECORD_MAX_FRAMES];
	char *to = (char *)(record + 1);
	size_t count;

	stack->count = MIN(stack->count, RECORD_MAX_FRAMES);
	address_spaces_locate(&sampler->spaces, stack, frames);
	count = frames_trusted(frames, stack->count);
	for (size_t i = 0; i < count; i++) {
		if (frames[i].module)
			module_name(&sampler->spaces.modules, frames[i].module, frames[i].offset,
				    to);
		else
			snprintf(to, MODULE_MAX_NAME, "%s",
				 stack->addresses[i] - stack->vdso < VDSO_SIZE ? "[vdso]"
									       : "[unknown]");
		to += strlen(to) + 1;
	}
	*record = stack->sample;
	record->names.stamp.head =
		(struct record){ (uint32_t)(to - (char *)record), RECORD_SAMPLE, 0 };
	record->names.stamp.id = sampler->site;
	spool_append(sampler->catalog->spool, &record->names.stamp.head);
}

static void stacks_name(struct sampler *sampler, uint64_t end)
{
	struct control_stack stack;

	while (*sampler->stacks.consumed < end &&
	       ring_take(&sampler->stacks, &stack, sizeof(stack)))
		stack_name(sampler, &stack);
}

/* Each stack waits for one turn, in which the tracker hears of a process that is new. */
static void *sampler_run(void *context)
{
	struct sampler *sampler = context;
	struct pollfd stop = { sampler->stop_fd, POLLIN, 0 };
	uint64_t trimmed_ns = clock_now();

	for (bool is_last = false; !is_last;) {
		uint64_t now = clock_now(), end = ring_end(&sampler->stacks);

		is_last = poll(&stop, 1, TURN_MS) > 0;
		stacks_name(sampler, is_last ? UINT64_MAX : end);
		if (now - trimmed_ns >= TRIM_NS)
			address_spaces_trim(&sampler->spaces, TAKE(trimmed_ns, now));
	}
	return NULL;
}

static void sampler_free(struct sampler *sampler)
{
	address_spaces_trim(&sampler->spaces, UINT64_MAX);
	ring_close(&sampler->stacks);
	cleanup_fd(&sampler->stop_fd);
	free(sampler->record);
	free(sampler);
}

static int sampler_fill(struct sampler *sampler, struct ring_map stacks,
			struct traceprobe_error *error)
{
	int result;

	pthread_mutex_init(&sampler->spaces.lock, NULL);
	sampler->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (sampler->stop_fd < 0)
		return features_explain("make a descriptor", errno, error);
	sampler->record =
		malloc(sizeof(*sampler->record) + (size_t)RECORD_MAX_FRAMES * MODULE_MAX_NAME);
	if (!sampler->record)
		return error_no_memory(error);
	result = ring_open(&sampler->stacks, stacks.fd, stacks.size, error);
	if (result < 0)
		return result;
	return thread_start(&sampler->thread, "tp-sample", sampler_run, sampler, error);
}

struct sampler *sampler_start(const struct catalog *catalog, uint32_t site, struct ring_map stacks,
			      const struct warnings *warnings, struct traceprobe_error *error)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));

	if (!sampler) {
		error_no_memory(error);
		return NULL;
	}
	sampler->catalog = catalog;
	sampler->site = site;
	sampler->spaces.modules.warnings = warnings;
	if (sampler_fill(sampler, stacks, error) == 0)
		return sampler;
	sampler_free(sampler);
	return NULL;
}

void sampler_finish(struct sampler *sampler)
{
	if (!sampler)
		return;
	eventfd_write(sampler->stop_fd, 1);
	pthread_join(sampler->thread, NULL);
	sampler_free(sampler);
}
