/* The agent as an engine. docs/engines.md has the design, and usdt/agent the other side. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/shm.h>

#include "engine/agent/janitor.h"
#include "engine/agent/library.h"
#include "engine/agent/tracker.h"
#include "engine/collector.h"
#include "sites/process.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

/* An agent makes no system call to wake us, so we look: more often while many events come. */
#define BUSY_POLL_MS 4
#define IDLE_POLL_MS 10
#define BUSY_SHARE 64
/* The rest of an arena is for the chunks that threads are filling, and for other sessions. */
#define MOST_SEALED (AGENT_CHUNKS * 3 / 4)
#define FEWEST_SEALED 5

struct agent_engine {
	struct engine engine;
	struct agent_tracker tracker;
	char library[PATH_MAX];
};

static struct agent_tracker *tracker_of(struct engine *engine)
{
	return &((struct agent_engine *)engine)->tracker;
}

static struct targets *targets_of(struct engine *engine)
{
	return &tracker_of(engine)->targets;
}

static const char *agent_obstacle(void)
{
	AUTO_FCLOSE FILE *yama = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	const int scope = yama ? fgetc(yama) : '0';
	struct shm_info usage;
	char own[16] = "";

	if (readlink("/proc/self", own, sizeof(own) - 1) < 0 || strtol(own, NULL, 10) != getpid())
		return "/proc is missing or of another pid namespace: mount a new one, as unshare "
		       "--mount-proc does";
	if (scope == '3' || (scope == '2' && geteuid()))
		return "Yama keeps us from the memory of our own processes: set kernel.yama.ptrace_scope "
		       "to 1";
	if (shmctl(0, SHM_INFO, (struct shmid_ds *)&usage) < 0)
		return "the agent needs System V shared memory: allow shmget, shmat, shmdt and shmctl";
	return NULL;
}

static void agent_check(traceprobe_check_fn *on_check, void *context)
{
	const char *obstacle = agent_obstacle();
	struct traceprobe_error error;
	char path[PATH_MAX];

	if (!obstacle && agent_library_find(path, &error) < 0)
		obstacle = error.message;
	on_check(context, "agent", obstacle ? TRACEPROBE_VERDICT_BAD : TRACEPROBE_VERDICT_GOOD,
		 obstacle ?: path);
}

static void agent_detach(struct engine *engine)
{
	struct targets *targets = targets_of(engine);
	struct families *families = &targets->switcher.families;

	/* A child that is forked meanwhile has our patches too. */
	do {
		while (targets->table)
			agent_targets_remove(targets, targets->table, false);
		agent_tracker_catch_up(tracker_of(engine));
	} while (targets->table);

	LOCKED(&families->lock);

	while (families->list)
		family_free(families, families->list);
}

static void agent_close(struct engine *engine)
{
	struct targets *targets = targets_of(engine);

	agent_tracker_close(tracker_of(engine));
	janitor_dismiss(targets->switcher.janitor);
	files_free(&targets->switcher.files);
	drain_free(&targets->drain);
	free(engine);
}

static bool records_itself(const struct traceprobe_session_options *options)
{
	for (size_t i = 0; i < options->pid_count; i++)
		if (options->pids[i] == getpid())
			return true;
	return !options->command && !options->pid_count;
}

/* It is global so that the files that are loaded later call it. */
static int self_load(const char *library, struct traceprobe_error *error)
{
	struct guest guest;

	if (guest_find(&guest, getpid()) == 0)
		guest_close(&guest);
	else if (!dlopen(library, RTLD_NOW | RTLD_GLOBAL))
		return error_system(
			error, ENOTSUP,
			"cannot load the agent (%s): link this program with traceprobe-agent",
			dlerror());
	return 0;
}

static struct engine *agent_open(struct engine_host *host, unsigned share,
				 struct traceprobe_error *error)
{
	const struct traceprobe_session_options *options = &host->options;
	const uint32_t chunks = (uint32_t)MIN(options->buffer_size / AGENT_CHUNK_SIZE, MOST_SEALED);
	const bool follows = options->follow == TRACEPROBE_FOLLOW_ON,
		   is_self = records_itself(options);
	struct agent_engine *agent = calloc(1, sizeof(*agent));
	struct targets *targets;
	int result;

	if (!agent) {
		error_no_memory(error);
		return NULL;
	}
	agent->engine = (struct engine){ &agent_engine, options->buffer_size, IDLE_POLL_MS, NULL };
	targets = &agent->tracker.targets;
	targets->switcher = (struct switcher){
		.host = host,
		.files = { .host = host, .share = share },
		.families.lock = PTHREAD_MUTEX_INITIALIZER,
		.settings = { .clock = collector_trusts_cycles() ? AGENT_CLOCK_CYCLES
								 : AGENT_CLOCK_NS,
			      .max_string = (uint32_t)options->max_string,
			      .most_sealed = MAX(chunks, FEWEST_SEALED),
			      .follows = follows },
		.direct_pool = ++host->catalog.pools,
		.selection = 1,
		.janitor = is_self && options->pid_count <= 1 && !follows ? -1 : janitor_start(),
	};
	targets->drain.families = &targets->switcher.families;
	targets->drain.spool = host->catalog.spool;
	targets->drain.direct_pool = targets->switcher.direct_pool;
	result = agent_tracker_open(&agent->tracker, error);
	if (result == 0 && (options->command || is_self))
		result = agent_library_find(agent->library, error);
	if (result == 0 && is_self)
		result = self_load(agent->library, error);
	if (result == 0)
		return &agent->engine;
	agent_close(&agent->engine);
	return NULL;
}

static size_t agent_environment(struct engine *engine, struct environment_item *items)
{
	items[0] = environment_of_session(&targets_of(engine)->switcher.settings);
	return 1 + environment_of_library(items + 1, ((struct agent_engine *)engine)->library);
}

/* One that has no agent gets none by running another program, so it is only warned of. */
static int descendants_add(struct targets *targets, struct traceprobe_error *error)
{
	process_tree tree = { 0 };
	const bool is_whole = process_tree_read(&tree);

	for (bool grew = is_whole; TAKE(grew, false);)
		ARRAY_EACH(process, tree) {
			struct target *target;

			if (process->pid == getpid() || agent_targets_find(targets, process->pid) ||
			    !agent_targets_find(targets, process->parent) ||
			    !(target = agent_targets_add(targets, process->pid)))
				continue;
			grew = true;
			if (agent_target_attach(targets, target, error) < 0 &&
			    error->errnum != ESRCH)
				warnings_add(&targets->switcher.host->warnings, "%s",
					     error->message);
		}
	free(tree.items);
	return is_whole ? 0 : error_no_memory(error);
}

static int agent_add_target(struct engine *engine, pid_t pid, const char *path,
			    struct traceprobe_error *error)
{
	struct targets *targets = targets_of(engine);
	struct target *target = agent_targets_add(targets, pid);
	int result;

	if (!target)
		return error_system(error, ESRCH, "process %d has exited: name one that is running",
				    pid);
	if (path)
		return agent_targets_check_program(targets, pid, path, error);
	result = agent_target_attach(targets, target, error);
	return result == 0 && targets->switcher.settings.follows ? descendants_add(targets, error)
								 : result;
}

static int agent_start(struct engine *engine, struct traceprobe_error *error)
{
	(void)error;
	tracker_of(engine)->is_started = true;
	return 0;
}

static int images_refresh(struct engine *engine, bool keeps_old, struct traceprobe_error *error)
{
	struct targets *targets = targets_of(engine);
	struct switcher *switcher = &targets->switcher;
	int result = 0;

	switcher->keeps_old = keeps_old;
	switcher->selection++;
	agent_tracker_catch_up(tracker_of(engine));
	for (struct target *target = targets->table; target; target = target->hh.next)
		if (target->image.guest.fd >= 0 && (result == 0 || !keeps_old))
			result = image_refresh(switcher, &target->image, false, error);
		else if (target->image.family && keeps_old && target->is_closed_to_us)
			warnings_add(
				&switcher->host->warnings,
				"process %d may not be debugged, so it keeps the categories that it was "
				"forked with: record with sudo",
				target->pid);
	return result;
}

static int agent_enable(struct engine *engine, struct traceprobe_error *error)
{
	return images_refresh(engine, true, error);
}

static void agent_settle(struct engine *engine)
{
	images_refresh(engine, false, &(struct traceprobe_error){ 0 });
}

static void agent_stop(struct engine *engine)
{
	agent_tracker_audit(tracker_of(engine));
	agent_settle(engine);
}

static bool agent_status(struct engine *engine, struct engine_status *status)
{
	struct targets *targets = targets_of(engine);

	status->has_targets |= targets->table || agent_tracker_expects(tracker_of(engine));
	for (const struct target *target = targets->table; target; target = target->hh.next)
		if (!ARRAY_PUSH(status->pids, target->pid))
			return false;
	for (const struct file *file = targets->switcher.files.table; file; file = file->hh.next)
		ARRAY_EACH(group, file->groups)
			if (file->users && group->category->is_wanted)
				status->sites += group->count - group->anchors;
	for (const struct target *target = targets->table; target; target = target->hh.next)
		ARRAY_EACH(module, target->image.modules)
			ARRAY_EACH(category, module->runtime)
				status->sites += *category && (*category)->is_wanted;
	return true;
}

/* Wakes the tracker if there is news. Returns whether some from before that time may be unread. */
static bool news_check(struct engine *engine, uint64_t time_ns)
{
	const struct family *family;
	bool has_news = false, is_behind = false;

	DL_FOREACH(targets_of(engine)->switcher.families.list, family)
		if (!family->is_over &&
		    SHARED_LOAD(family->lease->news_posted) != family->news_seen) {
			has_news = true;
			is_behind |= family->news_seen_ns < time_ns;
		}
	if (has_news)
		eventfd_write(tracker_of(engine)->wake_fd, 1);
	return is_behind;
}

/* A child's run-time categories are defined when the tracker hears of it, so a round waits for
 * that. */
static bool agent_sweep(struct engine *engine, uint64_t time_ns, bool is_last)
{
	struct targets *targets = targets_of(engine);
	bool is_whole;

	pthread_mutex_lock(&targets->switcher.families.lock);
	targets->drain.last_ns = is_last ? time_ns : 0;
	is_whole = (is_last || !news_check(engine, time_ns)) && drain_run(&targets->drain, true);
	pthread_mutex_unlock(&targets->switcher.families.lock);
	if (!is_whole)
		thread_sleep(NS_PER_MS / 4);
	return is_whole;
}

static bool agent_drain(struct engine *engine, uint64_t deadline_ns, uint64_t *bytes_moved)
{
	struct targets *targets = targets_of(engine);
	LOCKED(&targets->switcher.families.lock);

	(void)deadline_ns;
	news_check(engine, 0);
	drain_run(&targets->drain, false);
	engine->poll_ms = targets->drain.moved > engine->buffer_size / BUSY_SHARE ? BUSY_POLL_MS
										  : IDLE_POLL_MS;
	*bytes_moved += TAKE(targets->drain.moved, 0);
	return true;
}

static uint64_t agent_lost(struct engine *engine)
{
	return __atomic_load_n(&targets_of(engine)->drain.lost, __ATOMIC_RELAXED);
}

const struct engine_type agent_engine = {
	.name = "agent",
	.check = agent_check,
	.obstacle = agent_obstacle,
	.open = agent_open,
	.environment = agent_environment,
	.add_target = agent_add_target,
	.start = agent_start,
	.enable = agent_enable,
	.settle = agent_settle,
	.stop = agent_stop,
	.detach = agent_detach,
	.status = agent_status,
	.sweep = agent_sweep,
	.drain = agent_drain,
	.lost = agent_lost,
	.close = agent_close,
};
