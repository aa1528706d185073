#include "analysis/outliers.h"

#include <math.h>
#include <sys/param.h>

#include "analysis/wakers.h"
#include "support/text.h"

#define MOST_EXAMINED 20000 /* of each side, taken at random */
#define MOST_FINDINGS 10
#define CHANCE 0.005 /* of any false finding */
#define LEAST_DIFFERENCE 0.2

enum side {
	SLOW,
	REST,
};

/* How often an argument has one value. */
struct value_row {
	struct title title;
	uint64_t counts[2];
};

/* All the numbers that an argument has. */
struct number_row {
	const char *key;
	ARRAY(struct traceprobe_arg) values[2];
	bool is_explained;
};

struct study {
	struct tally *tally;
	struct outliers *outliers;
	bool *is_wanted; /* by row */
	uint64_t ties;	 /* how many that last exactly `least_slow_ns` are slow */
	uint64_t examined[2];
	double total_ns[2];
	struct grouping *grouping;
	struct table values, numbers;
	struct periods periods;
};

static bool is_wanted(const struct study *study, const struct interval *interval)
{
	return interval->kind <= INTERVAL_ASYNC_SPAN && !interval->unfinished &&
	       study->is_wanted[interval->subject];
}

static int longest_first(const void *left, const void *right)
{
	return LARGER_FIRST(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Exactly, since a percentile's bucket may hold far more than 1%. */
static void find_threshold(struct study *study)
{
	size_t wanted = study->outliers->slow_count, count = 0;
	uint64_t *longest = arena_alloc(&study->tally->arena, 2 * wanted * sizeof(*longest));
	uint64_t least_ns = 0;

	if (!longest)
		return;
	JOURNAL_EACH(cursor, &study->tally->journal) {
		uint64_t ns = cursor.interval.end_ns - cursor.interval.begin_ns;

		if (!is_wanted(study, &cursor.interval) || ns < least_ns)
			continue;
		longest[count++] = ns;
		if (count == 2 * wanted) {
			qsort(longest, count, sizeof(*longest), longest_first);
			count = wanted;
			least_ns = longest[wanted - 1] + 1;
		}
	}
	qsort(longest, count, sizeof(*longest), longest_first);
	study->outliers->least_slow_ns = longest[wanted - 1];
	for (size_t i = 0; i < wanted; i++)
		study->ties += longest[i] == longest[wanted - 1];
	arena_release(&study->tally->arena, longest);
}

static void count_value(struct study *study, enum side side, struct traceprobe_arg arg)
{
	struct arena *arena = &study->tally->arena;
	struct value_row *row =
		group_find_like(study->grouping, &study->values, sizeof(*row),
				&(struct title){ "", arg.key.data, .by = { &arg, 1 } });
	struct number_row *numbers;

	if (row)
		row->counts[side]++;
	if (!row || arg.type > TRACEPROBE_TYPE_DOUBLE || arg.type == TRACEPROBE_TYPE_BOOL ||
	    !(numbers = table_get(arena, &study->numbers, arg.key, sizeof(*numbers))))
		return;
	numbers->key = numbers->key ?: copy_text(arena, arg.key);
	arg.key = text_of(numbers->key);
	(void)ARENA_PUSH(arena, numbers->values[side], arg);
}

static void examine(struct study *study, enum side side, const struct cursor *cursor)
{
	struct tally *tally = study->tally;
	const struct interval *span = &cursor->interval;
	const struct thread_row *thread = tally->threads.items[span->thread];
	struct unpacked room;
	const struct traceprobe_event *event =
		journal_read(&tally->journal, cursor->bookmark, &room);
	struct arguments args = { 0 };

	if (event)
		args = copy_args(&tally->arena, event->args, event->arg_count);
	for (uint32_t i = 0; i < args.count; i++)
		count_value(study, side, args.items[i]);
	arena_release(&tally->arena, args.items);
	count_value(study, side,
		    (struct traceprobe_arg){ TEXT("thread"), TRACEPROBE_TYPE_STRING,
					     .value.text =
						     text_of(thread_label(&thread->thread).text) });
	study->examined[side]++;
	study->total_ns[side] += (double)(span->end_ns - span->begin_ns);
	periods_add_span(
		tally, &study->periods,
		&(struct kept_span){ tally->spans.items[span->subject],
				     .thread_number = span->thread, .begin_ns = span->begin_ns,
				     .duration_ns = span->end_ns - span->begin_ns,
				     .span_id = cursor->detail.span_id },
		side == SLOW ? &study->outliers->slow_causes : &study->outliers->rest_causes);
}

/* Every Nth span would fall in step with a workload that repeats. */
static void examine_all(struct study *study)
{
	const struct outliers *outliers = study->outliers;
	const uint64_t counts[] = { outliers->slow_count, outliers->count - outliers->slow_count };
	unsigned short seed[3] = { 1 };

	JOURNAL_EACH(cursor, &study->tally->journal) {
		uint64_t ns = cursor.interval.end_ns - cursor.interval.begin_ns;
		enum side side = ns > outliers->least_slow_ns ? SLOW : REST;

		if (!is_wanted(study, &cursor.interval))
			continue;
		if (ns == outliers->least_slow_ns && study->ties) {
			study->ties--;
			side = SLOW;
		}
		if (erand48(seed) * (double)counts[side] < MOST_EXAMINED)
			examine(study, side, &cursor);
	}
}

static double log_choose(double n, double k)
{
	return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/* Fisher's exact test: the chance that the slow side gets so many of the hits, or more. */
static double chance_of(const uint64_t hits[2], const uint64_t all[2])
{
	uint64_t both = hits[SLOW] + hits[REST];
	double ways = log_choose((double)(all[SLOW] + all[REST]), (double)both), chance = 0;

	for (uint64_t slow = hits[SLOW]; slow <= MIN(both, all[SLOW]); slow++)
		chance += exp(log_choose((double)all[SLOW], (double)slow) +
			      log_choose((double)all[REST], (double)(both - slow)) - ways);
	return chance;
}

/* `rivals` is how many candidates had the same chance to look odd. */
static bool weigh_share(struct study *study, struct finding finding, const uint64_t hits[2],
			const uint64_t all[2], size_t rivals)
{
	finding.slow = (double)hits[SLOW] / (double)all[SLOW];
	finding.rest = (double)hits[REST] / (double)MAX(all[REST], 1);
	finding.strength = finding.slow - finding.rest;
	return finding.strength >= LEAST_DIFFERENCE &&
	       chance_of(hits, all) * (double)rivals < CHANCE &&
	       ARENA_PUSH(&study->tally->arena, study->outliers->findings, finding);
}

static int smallest_first(const void *left, const void *right)
{
	long double a = 0, b = 0;

	field_number(left, &a);
	field_number(right, &b);
	return LARGER_FIRST(b, a);
}

/* The cut leaves out the lowest tenth of the slow ones, which may be slow for another reason. */
static void weigh_range(struct study *study, const struct number_row *row, size_t rivals)
{
	__auto_type slow = &row->values[SLOW];
	struct finding finding = { .kind = FINDING_AT_LEAST, .name = row->key };
	uint64_t hits[2] = { 0 };

	if (row->is_explained || !slow->count)
		return;
	qsort(slow->items, slow->count, sizeof(*slow->items), smallest_first);
	finding.value = slow->items[slow->count / 10];
	for (enum side side = SLOW; side <= REST; side++)
		ARRAY_EACH(value, row->values[side])
			hits[side] += smallest_first(value, &finding.value) >= 0;
	weigh_share(study, finding, hits, study->examined, rivals);
}

static void weigh_arguments(struct study *study)
{
	size_t rivals = study->numbers.count;

	/* A value that occurs once cannot stand out by chance, unless one span is slow. */
	TABLE_EACH(const struct value_row *, row, study->values)
		rivals += row->counts[SLOW] + row->counts[REST] > 1 || study->examined[SLOW] == 1;
	TABLE_EACH(const struct value_row *, row, study->values) {
		struct number_row *numbers = table_find(&study->numbers, text_of(row->title.name));

		if (row->title.by.count &&
		    weigh_share(study,
				(struct finding){ FINDING_VALUE, row->title.name,
						  .value = *row->title.by.items },
				row->counts, study->examined, rivals) &&
		    numbers)
			numbers->is_explained = true;
	}
	TABLE_EACH(const struct number_row *, row, study->numbers)
		weigh_range(study, row, rivals);
}

/*
 * In the slowest spans every part is somewhat slower. One stands out if it has at least doubled,
 * and either makes up most of the added time, or much of it while growing far faster than the
 * others.
 */
static void weigh_time(struct study *study, struct finding finding, uint64_t slow_ns,
		       uint64_t rest_ns)
{
	const struct outliers *outliers = study->outliers;
	double others_growth;

	finding.slow = (double)slow_ns / (double)study->examined[SLOW];
	finding.rest = (double)rest_ns / (double)study->examined[REST];
	finding.strength = fmin((finding.slow - finding.rest) /
					(outliers->slow_mean_ns - outliers->rest_mean_ns),
				1);
	others_growth = (outliers->slow_mean_ns - finding.slow) /
			fmax(outliers->rest_mean_ns - finding.rest, 1);
	if (finding.slow >= 2 * finding.rest &&
	    (finding.strength >= 0.6 ||
	     (finding.strength >= 0.25 && finding.slow >= 4 * others_growth * finding.rest)))
		(void)ARENA_PUSH(&study->tally->arena, study->outliers->findings, finding);
}

static void weigh_times(struct study *study, enum finding_kind kind, const struct table *slow,
			const struct table *rest)
{
	TABLE_EACH(const struct cause *, cause, *slow) {
		const struct cause *usual = table_find(rest, TABLE_KEY(cause->key));

		if (kind != FINDING_WAIT || cause->wait)
			weigh_time(study,
				   (struct finding){ kind, cause->name,
						     .wait = cause->wait ? cause : NULL },
				   cause->total_ns, usual ? usual->total_ns : 0);
	}
}

static void weigh_causes(struct study *study)
{
	const struct causes *slow = &study->outliers->slow_causes;
	const struct causes *rest = &study->outliers->rest_causes;

	weigh_times(study, FINDING_SPAN, &slow->spans, &rest->spans);
	weigh_times(study, FINDING_SYSCALL, &slow->calls, &rest->calls);
	weigh_times(study, FINDING_WAIT, &slow->waits, &rest->waits);
	for (int state = TRACEPROBE_THREAD_RUNNABLE; state < THREAD_STATES; state++)
		weigh_time(study, (struct finding){ FINDING_STATE, "", .state = state },
			   slow->state_ns[state], rest->state_ns[state]);
	TABLE_EACH(const struct cause *, cause, slow->callers) {
		const struct cause *usual = table_find(&rest->callers, TABLE_KEY(cause->key));

		if (!frame_is_kernel(cause->name))
			weigh_share(
				study, (struct finding){ FINDING_FUNCTION, .name = cause->name },
				(uint64_t[]){ cause->count, usual ? usual->count : 0 },
				(uint64_t[]){ slow->samples, rest->samples }, slow->callers.count);
	}
}

static int strongest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = LARGER_FIRST(a->strength, b->strength);

	order = order ?: (int)a->kind - (int)b->kind;
	return order ?: strcmp(a->name, b->name);
}

void outliers_find(struct tally *tally, const char *name, struct outliers *outliers)
{
	struct arena *arena = &tally->arena;
	struct study study = { tally, outliers, arena_alloc(arena, tally->spans.count),
			       .grouping = arena_alloc(arena, sizeof(struct grouping)) };
	__auto_type findings = &outliers->findings;

	if (!study.is_wanted || !study.grouping)
		return;
	study.grouping->arena = arena;
	study.grouping->limit = (size_t)10 * MOST_EXAMINED;
	TABLE_EACH(const struct span_row *, row, tally->spans)
		if ((study.is_wanted[row->title.number] = field_matches(name, row->title.name)))
			outliers->count += row->durations.count;
	if (outliers->count < 2)
		return;
	outliers->slow_count = howmany(outliers->count, 100);
	find_threshold(&study);
	examine_all(&study);
	if (!study.examined[SLOW] || !study.examined[REST])
		return;
	outliers->slow_mean_ns = study.total_ns[SLOW] / (double)study.examined[SLOW];
	outliers->rest_mean_ns = study.total_ns[REST] / (double)study.examined[REST];
	/* If all last about as long, the slowest are only the last few of a tie. */
	if (outliers->slow_mean_ns <= outliers->rest_mean_ns * 1.01)
		return;
	causes_find(tally, &study.periods);
	wakers_follow(tally, &study.periods);
	weigh_arguments(&study);
	weigh_causes(&study);
	if (findings->count)
		qsort(findings->items, findings->count, sizeof(struct finding), strongest_first);
	findings->count = MIN(findings->count, MOST_FINDINGS);
}
