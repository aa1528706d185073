#include "report/slowest.h"

#include <sys/param.h>

#include "must.h"
#include "report/causes.h"

#define SLOW_CALL_NS 100000

static void print_span(const char *figure, const struct kept_span *span, uint64_t origin_ns,
		       struct screen *screen)
{
	const struct title *title = span->title;

	screen_put_right(screen, YELLOW, figure, CAUSES_INDENT - 2);
	screen_move_to(screen, MAX(screen->column + 1, CAUSES_INDENT));
	if (*title->category && ((const struct span_row *)title)->source != SPAN_OF_SYSCALL)
		screen_print(screen, DIM, "%s ", title->category);
	screen_put(screen, BOLD, title->name);
	screen_put_item(screen, DIM,
			must_format("%sat %s on %s", title->is_async ? "async, " : "",
				    word_of_moment(span->begin_ns - origin_ns).text,
				    thread_label(&span->thread).text),
			CAUSES_INDENT);
	screen_move_to(screen, screen->column + 2);
	screen_put_args(screen, span->args.items, span->args.count, CAUSES_INDENT);
	screen_end_line(screen);
}

void report_print_slowest(const struct analysis *analysis, struct screen *screen)
{
	const struct causes *causes = analysis->slow_causes;

	if (analysis->tally->slowest.count)
		screen_put_title(screen, "Slowest spans");
	ARRAY_EACH(span, analysis->tally->slowest) {
		print_span(word_of_duration(span->duration_ns).text, span,
			   analysis->status.origin_ns, screen);
		causes_print_spans(causes, span->duration_ns, CAUSES_INDENT, screen);
		causes_print(causes++, span->duration_ns, CAUSES_INDENT, screen);
	}
}

void report_print_syscalls(const struct analysis *analysis, size_t top, struct screen *screen)
{
	const struct syscalls *syscalls = &analysis->tally->syscalls;
	uint64_t origin_ns = analysis->status.origin_ns, more = syscalls->more_failures;
	size_t room = screen->width == SIZE_MAX ? SIZE_MAX : top;

	if (syscalls->slowest.count && syscalls->slowest.items->duration_ns >= SLOW_CALL_NS)
		screen_put_title(screen, "Slowest calls on files and sockets");
	ARRAY_EACH(call, syscalls->slowest)
		if (call->duration_ns >= SLOW_CALL_NS)
			print_span(word_of_duration(call->duration_ns).text, call, origin_ns,
				   screen);
	if (syscalls->failures.count)
		screen_put_title(screen, "Failed system calls, and the first of each");
	TABLE_EACH(const struct failure *, failure, syscalls->failures) {
		char *times = must_format("%s×", word_of_count(failure->count).text);

		if (room && room--)
			print_span(times, &failure->first, origin_ns, screen);
		else
			more += failure->count;
		free(times);
	}
	if (more) {
		screen_print(screen, DIM, "and %s more", word_of_count(more).text);
		screen_end_line(screen);
	}
}
