/* Makes a session from its options, and frees it. */
#include <inttypes.h>

#include "session/session.h"
#include "sites/mappings.h"
#include "support/cleanup.h"
#include "support/options.h"
#include "support/table.h"

#define DEFAULT_BUFFER_SIZE (32U << 20)
#define DEFAULT_MAX_STRING 1024

static int options_check(const struct traceprobe_session_options *options,
			 struct traceprobe_error *error)
{
	if (options->command && (options->pid_count || !options->command[0]))
		return error_usage(error, "give either a command or running processes to trace");
	if (options->buffer_size > PROGRAMS_LARGEST_RING)
		return error_usage(error, "the buffer size is too large: use %" PRIu64 "G at most",
				   PROGRAMS_LARGEST_RING >> 30);
	if (options->max_string > CONTROL_MAX_STRING)
		return error_usage(error, "the longest string is too long: use %uM at most",
				   CONTROL_MAX_STRING >> 20);
	if (options->stack_hz > CONTEXT_MAX_STACK_HZ)
		return error_usage(error, "the stack rate is too high: use %d at most",
				   CONTEXT_MAX_STACK_HZ);
	return 0;
}

static int pids_take(struct traceprobe_session *session, const pid_t *pids, size_t count,
		     struct traceprobe_error *error)
{
	for (size_t i = 0; i < count; i++) {
		pid_t pid = process_find(pids[i], error);

		if (pid < 0)
			return pid;
		if (!ARRAY_PUSH(session->pids, pid))
			return error_no_memory(error);
	}
	return 0;
}

/* The command's process is made first, so that it has none of our descriptors or mappings. */
static int target_take(struct traceprobe_session *session,
		       const struct traceprobe_session_options *options,
		       struct traceprobe_error *error)
{
	const struct requirement *unmet = requirement_unmet();
	int result;

	if (options->user && !(session->account = account_find(options->user, error)))
		return -error->errnum;
	if (options->command)
		result = launch_prepare(&session->launch, options->command, session->account,
					options->command_stdout_to_stderr, error);
	else if (options->pid_count)
		result = pids_take(session, options->pids, options->pid_count, error);
	else
		result = pids_take(session, &(pid_t){ getpid() }, 1, error);
	return result == 0 && unmet ? error_system(error, EPERM, "%s", unmet->otherwise) : result;
}

static int stages_open(struct traceprobe_session *session,
		       const struct traceprobe_session_options *options,
		       struct traceprobe_error *error)
{
	int result, other;

	session->settings = (struct control_settings){
		.min_duration_ns = options->min_duration_ns,
		.sample = options->sample,
		.max_string =
			options->max_string ? (uint32_t)options->max_string : DEFAULT_MAX_STRING,
		.follow = options->follow ? options->follow == TRACEPROBE_FOLLOW_ON
					  : options->command != NULL,
	};
	result = programs_load(&session->programs, session->settings,
			       options->buffer_size ? options->buffer_size : DEFAULT_BUFFER_SIZE,
			       error);
	if (result < 0)
		return result;
	session->has_stages = true;
	result = collector_init(&session->collector, &session->programs, &session->spool, error);
	other = tracker_init(&session->tracker, &session->programs, &session->spool,
			     mailbox_warnings(&session->mailbox), session->settings.follow, error);
	session->tracker.targets.attacher.files.sources = session->sources;
	session->tracker.context.stack_hz =
		options->stack_hz ? options->stack_hz : CONTEXT_DEFAULT_STACK_HZ;
	return result < 0 ? result : other;
}

static int session_fill(struct traceprobe_session *session,
			const struct traceprobe_session_options *options,
			struct traceprobe_error *error)
{
	struct subscriptions *selection = &session_catalog(session)->selection;
	int result =
		mailbox_open(&session->mailbox,
			     (struct warnings){ options->on_warning, options->context }, error);
	int other = spool_init(&session->spool, session->mailbox.fd, error);

	if (result < 0 || other < 0)
		return -error->errnum;
	if (!ARRAY_PUSH(selection->list, (struct subscription){ 0 }))
		return error_no_memory(error);
	selection->is_paused = options->paused;
	selection->list.items[0].filter = filter_parse(options->filter, error);
	if (!selection->list.items[0].filter)
		return -error->errnum;
	session->sources = sources_parse(options->functions, options->descriptions, error);
	if (!session->sources)
		return -error->errnum;
	result = target_take(session, options, error);
	return result < 0 ? result : stages_open(session, options, error);
}

struct traceprobe_session *traceprobe_session_open(const struct traceprobe_session_options *options,
						   struct traceprobe_error *error)
{
	struct traceprobe_session_options taken;
	struct traceprobe_session *session;

	error = ERROR_OR_SCRATCH(error);
	if (options_import(&taken, sizeof(taken), options, error) < 0 ||
	    options_check(&taken, error) < 0)
		return NULL;
	session = calloc(1, sizeof(*session));
	if (!session) {
		error_no_memory(error);
		return NULL;
	}
	if (session_fill(session, &taken, error) == 0)
		return session;
	traceprobe_session_close(session);
	return NULL;
}

int traceprobe_session_add_output(struct traceprobe_session *session,
				  const struct traceprobe_output_options *options,
				  struct traceprobe_error *error)
{
	struct output_host host = {
		.pid = session->launch.pid ? session->launch.pid : session->pids.items[0],
		.account = session->account,
		.warnings = mailbox_warnings(&session->mailbox),
	};
	struct traceprobe_output_options taken;
	struct pump *pump;

	error = ERROR_OR_SCRATCH(error);
	if (session_expect(session, TRACEPROBE_PHASE_NEW, error) < 0 ||
	    options_import(&taken, sizeof(taken), options, error) < 0)
		return -error->errnum;
	pump = pump_new(&session->spool, session->mailbox.fd);
	if (!pump)
		return error_no_memory(error);
	if (pump_open_output(pump, &taken, host, error) < 0) {
		pump_free(pump);
		return -error->errnum;
	}
	spool_join(&session->spool, &pump->reader);
	LL_APPEND(session->outputs, pump);
	return 0;
}

int traceprobe_session_listen(struct traceprobe_session *session, const char *filter,
			      traceprobe_event_fn *on_event, void *context,
			      struct traceprobe_error *error)
{
	error = ERROR_OR_SCRATCH(error);
	if (session_expect(session, TRACEPROBE_PHASE_NEW, error) < 0 ||
	    listeners_add(&session->listeners, filter, on_event, context, error) < 0)
		return -error->errnum;
	if (session->listening)
		return 0;
	session->listening = pump_new(&session->spool, session->mailbox.fd);
	if (!session->listening)
		return error_no_memory(error);
	session->listening->sink = &session->listeners.sink;
	session->spool.notifies_of_data = true;
	spool_join(&session->spool, &session->listening->reader);
	return 0;
}

void traceprobe_session_close(struct traceprobe_session *session)
{
	struct pump *pump, *next;

	if (!session)
		return;
	launch_cancel(&session->launch);
	if (session->listening)
		spool_leave(&session->spool, &session->listening->reader);
	if (session->has_stages) {
		tracker_stop(&session->tracker);
		collector_end(&session->collector);
		tracker_end(&session->tracker);
	}
	LL_FOREACH(session->outputs, pump)
		pump_join(pump);
	LL_FOREACH_SAFE(session->outputs, pump, next)
		pump_free(pump);
	if (session->listening)
		pump_free(session->listening);
	subscriptions_free(&session_catalog(session)->selection);
	listeners_free(&session->listeners);
	programs_unload(&session->programs);
	spool_free(&session->spool);
	mailbox_close(&session->mailbox);
	account_free(session->account);
	sources_free(session->sources);
	free(session->pids.items);
	free(session->shown_pids.items);
	free(session->shown_filters.items);
	free(session->shown_tokens.items);
	free(session);
}
