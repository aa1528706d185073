#include "engine/bpf/overhead.h"

#include <sys/param.h>

#include "support/cleanup.h"
#include "support/clock.h"

#define WARNING_PERCENT 20.0
#define DEAREST_TRAP_NS 20000.0 /* until they have been measured */
#define TRIALS 8
#define TRAPS_A_TRIAL 16
#define MOST_NAMED 3

/* One of our sites; and a function, at whose ends the kernel emulates or steps an instruction. */
void yardstick_site(void) __attribute__((visibility("hidden")));
void yardstick_function(void) __attribute__((visibility("hidden")));
void yardstick_return(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
	".balign 32\n"
#ifdef __x86_64__
	"yardstick_site: nop; .byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0; ret\n"
	"yardstick_function: push %rbp; pop %rbp\n"
#else
	"yardstick_site: nop; ret\n"
	"yardstick_function: sub sp, sp, 16; add sp, sp, 16\n"
#endif
	"yardstick_return: ret\n"
	".popsection");

/* The sites of one span, or one other site. */
struct suspect {
	struct file *file;
	const struct site *site;
	uint32_t id;
	double percent;
};

static void rate_set(const struct overhead *overhead, double trap_ns)
{
	double percent = overhead->limit ? MIN(overhead->limit, WARNING_PERCENT) : WARNING_PERCENT;

	overhead->targets->attacher.programs->control->hot_rate =
		(uint64_t)(percent / 100 * NS_PER_S / MAX(trap_ns, 1));
}

void overhead_init(struct overhead *overhead, struct targets *targets, double limit)
{
	*overhead = (struct overhead){ targets, .limit = limit };
	rate_set(overhead, DEAREST_TRAP_NS);
}

static struct link *yardstick_open(struct attacher *attacher)
{
	uintptr_t places[] = { (uintptr_t)yardstick_site +
				       attacher->programs->features.has_long_nop,
			       (uintptr_t)yardstick_function, (uintptr_t)yardstick_return };
	struct probe probes[COUNT_OF(places)];
	struct traceprobe_error ignored;
	struct link *link = NULL;
	struct mappings mappings;

	if (mappings_read(&mappings, getpid(), &ignored) < 0)
		return NULL;
	ARRAY_EACH(mapping, mappings.list) {
		if (places[0] < mapping->start || places[0] >= mapping->end)
			continue;
		AUTO_CLOSE int fd = mapping_path_fd(&mappings, mapping);

		for (size_t i = 0; i < COUNT_OF(places); i++)
			probes[i] = (struct probe){ places[i] - mapping->start + mapping->offset,
						    .category = RECORD_MAX_CATEGORIES - 1 };
		link = link_open(&attacher->links, PROBE_SITE,
				 &(struct link_place){ fd, mapping->path, .pid = getpid() }, probes,
				 COUNT_OF(probes), &ignored);
	}
	mappings_free(&mappings);
	return link;
}

static double call_time(void (*function)(void))
{
	uint64_t least = UINT64_MAX;

	for (int trial = 0; trial < TRIALS; trial++) {
		uint64_t began = clock_now();

		for (int i = 0; i < TRAPS_A_TRIAL; i++)
			function();
		least = MIN(least, clock_now() - began);
	}
	return (double)least / TRAPS_A_TRIAL;
}

/* The program that runs there does nothing, so a real trap costs a little more. */
static void costs_measure(struct overhead *overhead)
{
	overhead->yardstick = yardstick_open(&overhead->targets->attacher);
	overhead->nop_ns = call_time(yardstick_site);
	overhead->breakpoint_ns = call_time(yardstick_function) / 2;
	rate_set(overhead, MAX(overhead->nop_ns, overhead->breakpoint_ns));
}

static bool sites_pair(const struct site *a, const struct site *b)
{
	return a == b || (a->pair == b->pair && a->kind <= TRACEPROBE_KIND_END &&
			  b->kind <= TRACEPROBE_KIND_END && !strcmp(a->category, b->category));
}

static size_t times_sampled(const struct request_hot *hot, uint32_t id)
{
	size_t times = 0;

	for (size_t i = 0; id && i < CONTROL_HOT_SITES; i++)
		times += hot->sites[i] == id;
	return times;
}

static bool site_ends(const struct site *site)
{
	return site->kind == TRACEPROBE_KIND_SCOPE_END || site->kind == TRACEPROBE_KIND_END;
}

/* An end goes by its begin: the one that the sample has most often, as TP_END pairs with any. */
static struct suspect suspect_of(struct file *file, size_t index, const struct request_hot *hot)
{
	const struct site *sites = file->object->sites.items;
	size_t begin = index, most = 0;

	for (size_t i = 0; site_ends(&sites[index]) && i < file->object->sites.count; i++) {
		if (site_ends(&sites[i]) || !sites_pair(&sites[i], &sites[index]) ||
		    times_sampled(hot, file->site_ids[i]) < most)
			continue;
		most = times_sampled(hot, file->site_ids[i]);
		begin = i;
	}
	return (struct suspect){ file, &sites[begin], file->site_ids[begin], 0 };
}

static size_t suspects_find(const struct overhead *overhead, const struct request_hot *hot,
			    struct suspect *suspects)
{
	double percent_a_ns =
		100.0 * (double)hot->hits / CONTROL_HOT_SITES / (double)hot->elapsed_ns;
	size_t count = 0;

	for (struct file *file = overhead->targets->attacher.files.table; file;
	     file = file->hh.next)
		for (size_t i = 0; file->groups.count && i < file->object->sites.count; i++) {
			bool is_ours = file->object->sites.items[i].has_long_nop;
			size_t times = times_sampled(hot, file->site_ids[i]), at = 0;

			if (!times || programs_site_is_off(overhead->targets->attacher.programs,
							   file->site_ids[i]))
				continue;
			suspects[count] = suspect_of(file, i, hot);
			while (suspects[at].id != suspects[count].id)
				at++;
			count += at == count;
			suspects[at].percent +=
				(double)times * percent_a_ns *
				(is_ours ? overhead->nop_ns : overhead->breakpoint_ns);
		}
	return count;
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;

	return (a->percent < b->percent) - (a->percent > b->percent);
}

/* Every site that pairs with it goes too, and each begin among them is told of. */
static void suspect_switch_off(struct overhead *overhead, const struct suspect *suspect,
			       const struct request *request)
{
	struct attacher *attacher = &overhead->targets->attacher;
	__typeof__(attacher->programs->is_site_off) *is_off = &attacher->programs->is_site_off;
	const struct site *sites = suspect->file->object->sites.items;
	const uint32_t *ids = suspect->file->site_ids;
	size_t count = suspect->file->object->sites.count;
	struct record_site_off notice = { .stamp = { { sizeof(notice), RECORD_NOTICE,
						       (uint16_t)MIN(suspect->percent + 0.5, 100) },
						     request->pid,
						     request->tid,
						     .id = RECORD_NOTICE_SITE_OFF } };

	if (programs_site_is_off(attacher->programs, suspect->id))
		return;
	for (size_t i = 0; i < count; i++)
		if (ids[i] && sites_pair(&sites[i], suspect->site) &&
		    ARRAY_RESERVE(*is_off, ids[i] + 1))
			is_off->items[ids[i]] = true;
	targets_trim(overhead->targets);
	notice.stamp.time = clock_now();
	for (size_t i = 0; i < count; i++)
		if ((notice.site = ids[i]) && sites_pair(&sites[i], suspect->site) &&
		    !site_ends(&sites[i]))
			spool_append(attacher->files.host->catalog.spool, &notice.stamp.head);
	warnings_add(
		&attacher->files.host->warnings,
		"switched off %s \"%s\"%s, whose traps took about %u%% of the time of thread %u",
		suspect->site->category, suspect->site->name,
		suspect->site->kind == TRACEPROBE_KIND_BEGIN ? " and its category's other TP_BEGINs"
							     : "",
		notice.stamp.head.flags, request->tid);
}

static void suspects_name(struct overhead *overhead, const struct suspect *suspects, size_t count,
			  double percent, const struct request *request)
{
	char names[MOST_NAMED * 160] = "";

	if (!ARRAY_RESERVE(overhead->was_named, suspects->id + 1) ||
	    overhead->was_named.items[suspects->id])
		return;
	for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
		if (ARRAY_RESERVE(overhead->was_named, suspects[i].id + 1))
			overhead->was_named.items[suspects[i].id] = true;
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%.40s \"%.100s\"",
			 i ? ", " : "", suspects[i].site->category, suspects[i].site->name);
	}
	warnings_add(&overhead->targets->attacher.files.host->warnings,
		     "traps take about %.0f%% of the time of thread %u (%.16s), and lengthen its "
		     "spans; most are at %s: select fewer sites, or use --max-overhead%s",
		     MIN(percent, 99), request->tid, request->name, names,
		     suspects->site->has_long_nop ? " or --engine agent" : "");
}

void overhead_judge(struct overhead *overhead, const struct request *request,
		    const struct request_hot *hot)
{
	struct suspect suspects[CONTROL_HOT_SITES + 1];
	double percent = 0;
	size_t count, off = 0;

	if (!overhead->nop_ns)
		costs_measure(overhead);
	count = suspects_find(overhead, hot, suspects);
	qsort(suspects, count, sizeof(*suspects), compare_suspects);
	for (size_t i = 0; i < count; i++)
		percent += suspects[i].percent;
	for (; overhead->limit && percent > overhead->limit && off < count; off++) {
		suspect_switch_off(overhead, &suspects[off], request);
		percent -= suspects[off].percent;
	}
	if (percent > WARNING_PERCENT && off < count)
		suspects_name(overhead, suspects + off, count - off, percent, request);
}

void overhead_end(struct overhead *overhead)
{
	link_release(TAKE(overhead->yardstick, NULL));
	free(overhead->was_named.items);
}
