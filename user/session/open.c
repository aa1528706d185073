/* Makes a session from its options, and frees it. */
#include <inttypes.h>

#include "session/session.h"
#include "support/cleanup.h"
#include "support/clock.h"
#include "support/options.h"
#include "support/table.h"
#include "support/thread.h"

#define DEFAULT_BUFFER_SIZE (32U << 20)
#define MAX_BUFFER_SIZE (UINT64_C(2) << 30)
#define DEFAULT_MAX_STRING 1024
#define MAX_STRING (1U << 20)
#define DEFAULT_STACK_HZ 99
#define MAX_STACK_HZ 10000
#define DEFAULT_MIN_WAIT_NS NS_PER_MS

static int options_check(const struct traceprobe_session_options *options,
			 struct traceprobe_error *error)
{
	if (options->command && (options->pid_count || !options->command[0]))
		return error_usage(error, "give either a command or running processes to trace");
	if (options->buffer_size > MAX_BUFFER_SIZE)
		return error_usage(error, "the buffer size is too large: use %" PRIu64 "G at most",
				   MAX_BUFFER_SIZE >> 30);
	if (options->max_string > MAX_STRING)
		return error_usage(error, "the longest string is too long: use %uM at most",
				   MAX_STRING >> 20);
	if (options->stack_hz > MAX_STACK_HZ)
		return error_usage(error, "the stack rate is too high: use %d at most",
				   MAX_STACK_HZ);
	return 0;
}

static void defaults_fill(struct traceprobe_session_options *options)
{
	options->buffer_size = options->buffer_size ?: DEFAULT_BUFFER_SIZE;
	options->max_string = options->max_string ?: DEFAULT_MAX_STRING;
	options->stack_hz = options->stack_hz ?: DEFAULT_STACK_HZ;
	options->min_wait_ns = options->min_wait_ns ?: DEFAULT_MIN_WAIT_NS;
	if (!options->follow)
		options->follow = options->command ? TRACEPROBE_FOLLOW_ON : TRACEPROBE_FOLLOW_OFF;
}

static int session_fill(struct traceprobe_session *session,
			const struct traceprobe_session_options *options,
			struct traceprobe_error *error)
{
	struct engine_host *host = &session->engines.host;
	struct subscriptions *selection = &host->catalog.selection;
	int result =
		mailbox_open(&session->mailbox,
			     (struct warnings){ options->on_warning, options->context }, error);
	int other = spool_init(&session->spool, session->mailbox.fd, error);

	thread_lock_init(&host->catalog.lock);
	if (result < 0 || other < 0)
		return -error->errnum;
	if (!ARRAY_PUSH(selection->list, (struct subscription){ 0 }))
		return error_no_memory(error);
	selection->is_paused = options->paused;
	selection->list.items[0].filter = filter_parse(options->filter, error);
	if (!selection->list.items[0].filter)
		return -error->errnum;
	host->sources = sources_parse(options->functions, options->function_args,
				      options->descriptions, error);
	if (!host->sources)
		return -error->errnum;
	if (options->user && !(session->account = account_find(options->user, error)))
		return -error->errnum;
	host->options = *options;
	defaults_fill(&host->options);
	host->warnings = mailbox_warnings(&session->mailbox);
	host->catalog.spool = &session->spool;
	return engines_open(&session->engines, session->account, error);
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
	const struct engines *engines = &session->engines;
	struct output_host host = {
		.pid = engines->pids.count ? engines->pids.items[0] : engines->launch.pid ?: getpid(),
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
	if (session->listening)
		spool_leave(&session->spool, &session->listening->reader);
	engines_close(&session->engines);
	LL_FOREACH(session->outputs, pump)
		pump_join(pump);
	LL_FOREACH_SAFE(session->outputs, pump, next)
		pump_free(pump);
	if (session->listening)
		pump_free(session->listening);
	catalog_free(session_catalog(session));
	listeners_free(&session->listeners);
	spool_free(&session->spool);
	mailbox_close(&session->mailbox);
	account_free(session->account);
	sources_free(session->engines.host.sources);
	free(session->shown.pids.items);
	free(session->shown_filters.items);
	free(session->shown_tokens.items);
	free(session);
}
