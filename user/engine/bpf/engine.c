/* The BPF engine: uprobes on the sites, and programs in the kernel that fill rings. */
#include <sys/epoll.h>

#include "engine/bpf/check.h"
#include "engine/bpf/selectors.h"
#include "engine/bpf/sweep.h"
#include "engine/bpf/tracker.h"

struct bpf_engine {
	struct engine engine;
	struct programs programs;
	struct tracker tracker;
	struct ring rings[RINGS_MAX];
	struct sweeper sweeper;
};

static struct bpf_engine *bpf_of(struct engine *engine)
{
	return (struct bpf_engine *)engine;
}

static const char *bpf_obstacle(void)
{
	const struct requirement *unmet = requirement_unmet();

	return unmet ? unmet->otherwise : NULL;
}

static void bpf_close(struct engine *engine)
{
	struct bpf_engine *bpf = bpf_of(engine);

	sweeper_end(&bpf->sweeper);
	if (bpf->tracker.requests.host)
		tracker_end(&bpf->tracker);
	for (size_t i = 0; i < RINGS_MAX; i++)
		ring_close(&bpf->rings[i]);
	programs_unload(&bpf->programs);
	free(bpf);
}

static int rings_open(struct bpf_engine *bpf, int wake_set, struct traceprobe_error *error)
{
	/* Level-triggered, a ring would wake us for any content and not only when BPF says so. */
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	for (size_t i = 0; i < bpf->programs.ring_count; i++) {
		struct ring_map map = bpf->programs.rings[i];

		if (ring_open(&bpf->rings[i], map.fd, map.size, error) < 0)
			return -error->errnum;
		if (epoll_ctl(wake_set, EPOLL_CTL_ADD, map.fd, &wanted) < 0)
			return features_explain("wait on the rings", errno, error);
		bpf->engine.buffer_size += map.size;
	}
	return 0;
}

static struct engine *bpf_open(struct engine_host *host, unsigned share,
			       struct traceprobe_error *error)
{
	const struct traceprobe_session_options *options = &host->options;
	struct control_settings settings = {
		.min_duration_ns = options->min_duration_ns,
		.max_string = (uint32_t)options->max_string,
		.follow = options->follow == TRACEPROBE_FOLLOW_ON,
		.selects = options->comms || options->cgroups || options->units,
	};
	struct bpf_engine *bpf = calloc(1, sizeof(*bpf));

	if (!bpf) {
		error_no_memory(error);
		return NULL;
	}
	bpf->engine.type = &bpf_engine;
	sweeper_init(&bpf->sweeper, &bpf->programs);
	if (programs_load(&bpf->programs, settings, options->buffer_size,
			  !settings.selects && !options->functions &&
				  context_is_selected_alone(&host->catalog),
			  error) == 0 &&
	    selectors_load(&bpf->programs, options, error) == 0 &&
	    rings_open(bpf, host->wake_set, error) == 0 &&
	    tracker_init(&bpf->tracker, host, share, &bpf->programs, error) == 0)
		return &bpf->engine;
	bpf_close(&bpf->engine);
	return NULL;
}

static int bpf_add_target(struct engine *engine, pid_t pid, const char *path,
			  struct traceprobe_error *error)
{
	struct tracker *tracker = &bpf_of(engine)->tracker;

	return path ? tracker_add_launched(tracker, pid, path, error)
		    : tracker_add_running(tracker, pid, error);
}

static int bpf_start(struct engine *engine, struct traceprobe_error *error)
{
	return tracker_start(&bpf_of(engine)->tracker, error);
}

static int bpf_enable(struct engine *engine, struct traceprobe_error *error)
{
	return tracker_enable(&bpf_of(engine)->tracker, error);
}

static void bpf_settle(struct engine *engine)
{
	tracker_settle(&bpf_of(engine)->tracker);
}

static void bpf_stop(struct engine *engine)
{
	tracker_stop(&bpf_of(engine)->tracker);
}

static void bpf_detach(struct engine *engine)
{
	tracker_detach(&bpf_of(engine)->tracker);
}

static bool bpf_status(struct engine *engine, struct engine_status *status)
{
	return tracker_status(&bpf_of(engine)->tracker, status);
}

static uint64_t bpf_lost(struct engine *engine)
{
	return __atomic_load_n(&bpf_of(engine)->programs.control->lost, __ATOMIC_RELAXED);
}

static bool bpf_sweep(struct engine *engine, uint64_t time_ns, bool is_last)
{
	struct bpf_engine *bpf = bpf_of(engine);

	if (!sweeper_sweep(&bpf->sweeper, time_ns, is_last))
		return false;
	bpf->tracker.swept_ns = time_ns;
	return true;
}

static bool bpf_drain(struct engine *engine, uint64_t deadline_ns, uint64_t *bytes_moved)
{
	struct bpf_engine *bpf = bpf_of(engine);

	return rings_drain(bpf->rings, bpf->programs.ring_count,
			   bpf->tracker.requests.host->catalog.spool, deadline_ns, bytes_moved);
}

static void bpf_doze(struct engine *engine, bool is_asleep)
{
	__atomic_store_n(&bpf_of(engine)->programs.control->collector_asleep, is_asleep,
			 __ATOMIC_SEQ_CST);
}

/* Closing a link waits for the threads that are held, so this must not have the lock. */
static void bpf_await_settled(struct engine *engine)
{
	link_pool_wait(&bpf_of(engine)->tracker.requests.targets.attacher.links);
}

const struct engine_type bpf_engine = {
	.name = "bpf",
	.check = bpf_check,
	.obstacle = bpf_obstacle,
	.open = bpf_open,
	.add_target = bpf_add_target,
	.start = bpf_start,
	.enable = bpf_enable,
	.settle = bpf_settle,
	.stop = bpf_stop,
	.detach = bpf_detach,
	.status = bpf_status,
	.sweep = bpf_sweep,
	.drain = bpf_drain,
	.doze = bpf_doze,
	.lost = bpf_lost,
	.await_settled = bpf_await_settled,
	.close = bpf_close,
};
