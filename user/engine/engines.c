#include "engine/engines.h"

#include "sites/process.h"
#include "support/cleanup.h"
#include "support/clock.h"

/* A command's libraries are loaded by then, so that a pattern can be said to match nothing. */
#define LOADING_NS (2 * NS_PER_S)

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

static int command_prepare(struct engines *engines, const struct account *account,
			   struct traceprobe_error *error)
{
	const struct traceprobe_session_options *options = &engines->host.options;
	struct launch_options launch = { options->command, account,
					 .stdout_to_stderr = options->command_stdout_to_stderr };
	struct engine *engine;

	LL_FOREACH(engines->collector.engines, engine)
		if (engine->type->environment)
			launch.item_count +=
				engine->type->environment(engine, launch.items + launch.item_count);
	return options->command ? launch_prepare(&engines->launch, &launch, error) : 0;
}

static struct engine *engine_add(struct engines *engines, const struct engine_type *type,
				 unsigned share, struct traceprobe_error *error)
{
	struct engine *engine = type->open(&engines->host, share, error);

	if (engine)
		collector_add(&engines->collector, engine);
	return engine;
}

static struct engine *bpf_add(struct engines *engines, struct traceprobe_error *error)
{
	struct engine *engine = engine_add(
		engines, &bpf_engine,
		ENGINE_FOREIGN_SITES | (engines->choice.has_agent ? 0 : ENGINE_OWN_SITES), error);

	engines->has_bpf = engine;
	if (!engine)
		engines->bpf_refusal = *error;
	return engine;
}

/* The command's process is made before BPF is loaded, so that it has none of the maps. */
static int chosen_open(struct engines *engines, const struct account *account,
		       struct traceprobe_error *error)
{
	const struct traceprobe_session_options *options = &engines->host.options;
	struct engine_choice *choice = &engines->choice;
	const struct traceprobe_error *refusal = &engines->bpf_refusal;

	if (engines_choose(choice, options, refusal->errnum ? refusal->message : NULL, error) < 0)
		return -error->errnum;
	/* Alone, the agent sees the stock probes too, to say that they need BPF. */
	if (choice->has_agent && !engines->collector.engines &&
	    !engine_add(engines, &agent_engine,
			ENGINE_OWN_SITES | (choice->bpf_obstacle ? ENGINE_FOREIGN_SITES : 0),
			error))
		return -error->errnum;
	if (command_prepare(engines, account, error) < 0)
		return -error->errnum;
	if (!choice->needs_bpf || bpf_add(engines, error))
		return 0;
	launch_cancel(&engines->launch);
	return -error->errnum;
}

int engines_open(struct engines *engines, const struct account *account,
		 struct traceprobe_error *error)
{
	const struct traceprobe_session_options *options = &engines->host.options;
	const bool has_target = options->command || options->pid_count || options->comms ||
				options->cgroups || options->units;
	int result = has_target ? pids_take(engines, options->pids, options->pid_count, error)
				: pids_take(engines, &(pid_t){ getpid() }, 1, error);

	if (result == 0)
		result = collector_init(&engines->collector, engines->host.catalog.spool, error);
	if (result < 0)
		return result;
	engines->host.wake_set = engines->collector.epoll_fd;
	engines->host.review = review;
	result = chosen_open(engines, account, error);
	/* Seccomp or a security module may forbid BPF to one who has the capabilities. */
	if (engines->bpf_refusal.errnum &&
	    (result == -EPERM || result == -EACCES || result == -ENOSYS))
		result = chosen_open(engines, account, error);
	return result;
}

static int engine_start(struct engines *engines, struct engine *engine, const pid_list *pids,
			struct traceprobe_error *error)
{
	const struct launch *launch = &engines->launch;
	const bool is_held = launch->pid && launch->socket >= 0;
	int result =
		is_held ? engine->type->add_target(engine, launch->pid, launch->path, error) : 0;

	for (size_t i = 0; result == 0 && !is_held && i < pids->count; i++) {
		result = engine->type->add_target(engine, pids->items[i], NULL, error);
		if (result == -ESRCH && pids != &engines->pids)
			result = 0;
	}
	return result < 0 ? result : engine->type->start(engine, error);
}

/* It takes on the processes that the agent has by now. */
static int bpf_join(struct engines *engines, struct traceprobe_error *error)
{
	struct engine_status status = { 0 };
	int result = choice_wants_bpf(&engines->choice, &engines->host.catalog, error);
	struct engine *engine;

	if (result <= 0)
		return result;
	engine = bpf_add(engines, error);
	if (!engine) {
		engines->choice.bpf_obstacle = engines->bpf_refusal.message;
		return choice_wants_bpf(&engines->choice, &engines->host.catalog, error);
	}
	result = engines_status(engines, &status)
			 ? engine_start(engines, engine, &status.pids, error)
			 : error_no_memory(error);
	free(status.pids.items);
	return result < 0 ? result : engine->type->enable(engine, error);
}

int engines_apply(struct engines *engines, struct traceprobe_error *error)
{
	struct engine *engine;

	catalog_choose(&engines->host.catalog);
	LL_FOREACH(engines->collector.engines, engine)
		if (engine->type->enable(engine, error) < 0)
			return -error->errnum;
	if (!engines->has_bpf && bpf_join(engines, error) < 0)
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
		if (engine->type->await_settled)
			engine->type->await_settled(engine);
}

static int recording_begin(struct engines *engines, struct traceprobe_error *error)
{
	LOCKED(&engines->host.catalog.lock);
	struct engine *engine;

	engines->host.catalog.is_recording = true;
	LL_FOREACH(engines->collector.engines, engine)
		if (engine_start(engines, engine, &engines->pids, error) < 0)
			return -error->errnum;
	if (sources_verify(engines->host.sources, error) < 0 || engines_apply(engines, error) < 0)
		return -error->errnum;
	engines->check_ns = clock_now() + (engines->pids.count ? 0 : LOADING_NS);
	filters_check(engines, clock_now());
	return 0;
}

int engines_start(struct engines *engines, struct traceprobe_error *error)
{
	int result = collector_start(&engines->collector, error);

	result = result < 0 ? result : recording_begin(engines, error);
	if (result == 0 && engines->launch.pid)
		result = launch_release(&engines->launch, error);
	if (result == 0 && engines->choice.has_agent &&
	    engines->host.options.engine == TRACEPROBE_ENGINE_AUTO)
		warnings_add(&engines->host.warnings,
			     "using the agent engine, since BPF is not permitted here");
	return result;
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
