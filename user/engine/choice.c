#include "engine/choice.h"

#include "support/cleanup.h"
#include "support/text.h"

static const struct engine_type *const types[] = { &bpf_engine, &agent_engine };

/* TRACEPROBE_AVOID=bpf makes a machine act as one that forbids it. */
static const char *bpf_obstacle_find(void)
{
	const char *avoid = getenv("TRACEPROBE_AVOID");

	return bpf_engine.obstacle()
		       ?: avoid && strstr(avoid, "bpf") ? "TRACEPROBE_AVOID forbids it"
							: NULL;
}

static bool has_any(const char *const *list)
{
	return list && *list;
}

static int need_explain(const char *what, const char *obstacle, struct traceprobe_error *error)
{
	return error_system(error, EPERM,
			    "%s needs BPF, as the agent records only our own sites; %s", what,
			    obstacle);
}

int engines_choose(struct engine_choice *choice, const struct traceprobe_session_options *options,
		   const char *bpf_obstacle, struct traceprobe_error *error)
{
	const bool has_rules =
		has_any(options->comms) || has_any(options->cgroups) || has_any(options->units);
	const char *obstacle = bpf_obstacle ?: bpf_obstacle_find();

	*choice = (struct engine_choice){
		.has_agent = options->engine == TRACEPROBE_ENGINE_AGENT ||
			     (options->engine == TRACEPROBE_ENGINE_AUTO && obstacle),
		.bpf_obstacle = obstacle,
	};
	choice->needs_bpf =
		!choice->has_agent || has_any(options->functions) || has_any(options->descriptions);
	if (!choice->has_agent)
		return obstacle ? error_system(error, EPERM, "%s", obstacle) : 0;
	if (has_rules)
		return error_system(error, EPERM,
				    "--comm, --cgroup and --unit need the BPF engine; %s",
				    obstacle ?: "leave out --engine agent");
	if (obstacle && has_any(options->functions))
		return need_explain("--function", obstacle, error);
	if (obstacle && has_any(options->descriptions))
		return need_explain("a stock probe", obstacle, error);
	obstacle = agent_engine.obstacle();
	return obstacle ? error_system(error, EPERM, "%s", obstacle) : 0;
}

/* A stock probe is selected only by a pattern that begins with its provider. */
static bool may_name_provider(const struct catalog *catalog, const struct filter *filter)
{
	for (size_t i = 0; filter && i < filter_pattern_count(filter); i++) {
		const struct category *category = catalog->categories;
		const struct traceprobe_text pattern = filter_pattern(filter, i);

		while (category && !filter_pattern_matches(filter, i, text_of(category->text),
							   (enum filter_access)category->access))
			category = category->hh.next;
		if (!category && pattern.size && !strchr("*-", pattern.data[0]))
			return true;
	}
	return false;
}

int choice_wants_bpf(const struct engine_choice *choice, const struct catalog *catalog,
		     struct traceprobe_error *error)
{
	static const char *const kernel[] = { "kernel.sched", "kernel.syscall", "kernel.cpu",
					      "kernel.wait", "kernel.process" };

	for (size_t i = 0; i < COUNT_OF(kernel); i++)
		if (subscriptions_cover(&catalog->selection, kernel[i], FILTER_OPEN))
			return choice->bpf_obstacle
				       ? need_explain(kernel[i], choice->bpf_obstacle, error)
				       : 1;
	ARRAY_EACH(subscription, catalog->selection.list)
		if (!choice->bpf_obstacle && may_name_provider(catalog, subscription->filter))
			return 1;
	return 0;
}

struct checker {
	traceprobe_check_fn *on_check;
	void *context;
	bool another_works;
};

/* What keeps one engine from working is no failure while another does. */
static void check_pass(void *context, const char *subject, enum traceprobe_verdict verdict,
		       const char *finding)
{
	const struct checker *checker = context;

	checker->on_check(checker->context, subject,
			  verdict == TRACEPROBE_VERDICT_BAD && checker->another_works
				  ? TRACEPROBE_VERDICT_LIMITED
				  : verdict,
			  finding);
}

void traceprobe_check_system(traceprobe_check_fn *on_check, void *context)
{
	for (size_t i = 0; i < COUNT_OF(types); i++)
		types[i]->check(check_pass,
				&(struct checker){ on_check, context, !types[!i]->obstacle() });
}
