#include "engine/engines.h"

#include "sites/process.h"
#include "support/cleanup.h"
#include "support/clock.h"

/* A command's libraries are loaded by then, so that a pattern can be said to match nothing. */
#define LOADING_NS (2 * NS_PER_S)

void traceprobe_check_system(traceprobe_check_fn *on_check, void *context)
{
	bpf_engine.check(on_check, context);
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

bool engines_status(struct engines *engines, struct engine_status *status)
{
	pid_list *pids = &status->pids;
	struct engine *engine;
	size_t kept = 0;

	*status = (struct engine_status){ .pids = { pids->items, 0, pids->capacity } };
	LL_FOREACH(engines->collector.engines, engine)
		if (!engine->type->status(engine, status))
			return false;
	if (pids->count)
		qsort(pids->items, pids->count, sizeof(pid_t), compare_pids);
	ARRAY_EACH(pid, *pids)
		if (!kept || *pid != pids->items[kept - 1])
			pids->items[kept++] = *pid;
	pids->count = kept;
	if (!engines->host.catalog.is_recording)
		status->sites = engines->sites_at_stop;
	return true;
}

static struct engine_status status_in_short(struct engines *engines)
{
	struct engine_status status = { 0 };

	status.has_targets |= !engines_status(engines, &status);
	free(TAKE(status.pids.items, NULL));
	return status;
}

static void filters_check(struct engines *engines, uint64_t now)
{
	struct engine_host *host = &engines->host;

	if (!engines->check_ns || now < engines->check_ns)
		return;
	engines->check_ns = 0;
	ARRAY_EACH(subscription, host->catalog.selection.list)
		catalog_check(&host->catalog, subscription->filter, &host->warnings);
	sources_check(host->sources, &host->warnings);
}

static void stop_locked(struct engines *engines)
{
	struct catalog *catalog = &engines->host.catalog;
	struct engine *engine;

	if (!catalog->is_recording)
		return;
	filters_check(engines, UINT64_MAX);
	engines->sites_at_stop = status_in_short(engines).sites;
	catalog->is_recording = false;
	catalog_choose(catalog);
	catalog_switch(catalog);
	LL_FOREACH(engines->collector.engines, engine)
		engine->type->stop(engine);
	collector_stop(&engines->collector);
}

static void review(struct engine_host *host)
{
	struct engines *engines = (struct engines *)host;

	filters_check(engines, clock_now());
	if (!status_in_short(engines).has_targets)
		stop_locked(engines);
}

static int pids_take(struct engines *engines, const pid_t *pids, size_t count,
		     struct traceprobe_error *error)
{
	for (size_t i = 0; i < count; i++) {
		pid_t pid = process_find(pids[i], error);

		if (pid < 0)
			return pid;
		if (!ARRAY_PUSH(engines->pids, pid))
			return error_no_memory(error);
	}
	return 0;
}

static int targets_take(struct engines *engines, const struct account *account,
			struct traceprobe_error *error)
{
	const struct traceprobe_session_options *options = &engines->host.options;

	if (options->command)
		return launch_prepare(&engines->launch, options->command, account,
				      options->command_stdout_to_stderr, error);
	if (options->pid_count || options->comms || options->cgroups || options->units)
		return pids_take(engines, options->pids, options->pid_count, error);
	return pids_take(engines, &(pid_t){ getpid() }, 1, error);
}

static int engine_add(struct engines *engines, const struct engine_type *type, unsigned share,
		      struct traceprobe_error *error)
{
	const char *obstacle = type->obstacle();
	struct engine *engine;

	if (obstacle)
		return error_system(error, EPERM, "%s", obstacle);
	engine = type->open(&engines->host, share, error);
	if (!engine)
		return -error->errnum;
	LL_APPEND(engines->collector.engines, engine);
	return 0;
}

int engines_open(struct engines *engines, const struct account *account,
		 struct traceprobe_error *error)
{
	/* The command's process is made first, so that it has none of our descriptors or mappings.
	 */
	int result = targets_take(engines, account, error);

	if (result == 0)
		result = collector_init(&engines->collector, engines->host.catalog.spool, error);
	if (result < 0)
		return result;
	engines->host.wake_set = engines->collector.epoll_fd;
	engines->host.review = review;
	return engine_add(engines, &bpf_engine, ENGINE_OWN_SITES | ENGINE_FOREIGN_SITES, error);
}

int engines_apply(struct engines *engines, struct traceprobe_error *error)
{
	struct engine *engine;

	catalog_choose(&engines->host.catalog);
	LL_FOREACH(engines->collector.engines, engine)
		if (engine->type->enable(engine, error) < 0)
			return -error->errnum;
	catalog_switch(&engines->host.catalog);
	LL_FOREACH(engines->collector.engines, engine)
		engine->type->settle(engine);
	return 0;
}

void engines_await_settled(struct engines *engines)
{
	struct engine *engine;

	LL_FOREACH(engines->collector.engines, engine)
		engine->type->await_settled(engine);
}

static int engine_start(struct engines *engines, struct engine *engine,
			struct traceprobe_error *error)
{
	const struct launch *launch = &engines->launch;
	int result = launch->pid
			     ? engine->type->add_target(engine, launch->pid, launch->path, error)
			     : 0;

	for (size_t i = 0; result == 0 && i < engines->pids.count; i++)
		result = engine->type->add_target(engine, engines->pids.items[i], NULL, error);
	return result < 0 ? result : engine->type->start(engine, error);
}

static int recording_begin(struct engines *engines, struct traceprobe_error *error)
{
	LOCKED(&engines->host.catalog.lock);
	struct engine *engine;

	engines->host.catalog.is_recording = true;
	LL_FOREACH(engines->collector.engines, engine)
		if (engine_start(engines, engine, error) < 0)
			return -error->errnum;
	if (engines_apply(engines, error) < 0)
		return -error->errnum;
	engines->check_ns = clock_now() + (engines->pids.count ? 0 : LOADING_NS);
	filters_check(engines, clock_now());
	return 0;
}

int engines_start(struct engines *engines, struct traceprobe_error *error)
{
	int result = collector_start(&engines->collector, error);

	result = result < 0 ? result : recording_begin(engines, error);
	return result == 0 && engines->launch.pid ? launch_release(&engines->launch, error)
						  : result;
}

void engines_stop(struct engines *engines)
{
	LOCKED(&engines->host.catalog.lock);

	stop_locked(engines);
}

void engines_detach(struct engines *engines)
{
	LOCKED(&engines->host.catalog.lock);
	struct engine *engine;

	LL_FOREACH(engines->collector.engines, engine)
		engine->type->detach(engine);
}

void engines_close(struct engines *engines)
{
	struct engine *engine, *next;

	launch_cancel(&engines->launch);
	engines_stop(engines);
	if (engines->collector.spool)
		collector_end(&engines->collector);
	engines_detach(engines);
	LL_FOREACH_SAFE(engines->collector.engines, engine, next)
		engine->type->close(engine);
	free(engines->pids.items);
}
