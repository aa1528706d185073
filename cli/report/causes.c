#include "report/causes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "must.h"

#define BAR_WIDTH 20
#define SHARES (THREAD_STATES + 1)
#define NOTABLE_PART 20
#define MOST_FRAMES 16
#define MOST_KERNEL_FRAMES 2
#define MOST_WAITERS 8 /* of a chain */

/* Each has a shade of its own, so that the bar can be read without colour. */
static const struct {
	const char *label, *shade;
	enum style style;
} looks[SHARES] = {
	[TRACEPROBE_THREAD_RUNNING] = { "on CPU", "█", GREEN },
	[TRACEPROBE_THREAD_RUNNABLE] = { "waiting for a CPU", "▓", YELLOW },
	[TRACEPROBE_THREAD_SLEEPING] = { "asleep", "░", BLUE },
	[TRACEPROBE_THREAD_BLOCKED] = { "blocked", "▒", RED },
	[THREAD_STATES] = { "not recorded", "·", DIM },
};

const char *causes_state_name(enum traceprobe_thread_state state)
{
	return looks[state].label;
}

void causes_put_states(const uint64_t state_ns[THREAD_STATES], uint64_t duration_ns, size_t indent,
		       struct screen *screen)
{
	uint64_t shares[SHARES], whole = 0, sum = 0;
	size_t drawn = 0;

	for (size_t i = 0; i < THREAD_STATES; i++)
		whole += shares[i] = state_ns[i];
	shares[THREAD_STATES] = duration_ns - MIN(whole, duration_ns);
	whole += shares[THREAD_STATES];
	for (size_t i = 0; whole && i < SHARES; i++)
		for (sum += shares[i];
		     (double)drawn + 0.5 < (double)sum / (double)whole * BAR_WIDTH; drawn++)
			screen_put(screen, looks[i].style, looks[i].shade);
	for (size_t i = 0; i < SHARES; i++)
		if (shares[i] > whole / 100)
			screen_put_item(screen, looks[i].style,
					must_format("%s %s", looks[i].label,
						    word_of_duration(shares[i]).text),
					indent);
}

/* Frames that every stack has, at one end or the other of the kernel's or the program's part. */
static bool is_plumbing(const char *frame)
{
	static const char *const kernel[] = { "schedule", "wake_up", "syscall",
					      "SYSCALL",  "el0",     NULL };
	static const char *const user[] = { "_start",
					    "__libc_start_main",
					    "__libc_start_call_main",
					    "start_thread",
					    "thread_start",
					    "clone",
					    "clone3",
					    "__clone",
					    "__clone3",
					    NULL };
	bool is_kernel = frame_is_kernel(frame);

	for (const char *const *name = is_kernel ? kernel : user; *name; name++)
		if (is_kernel ? strstr(frame, *name) != NULL : !strcmp(frame, *name))
			return true;
	return false;
}

void causes_print_stack(const char *label, const struct stack *stack, size_t indent,
			struct screen *screen)
{
	const char *last = NULL;
	size_t shown = 0;

	if (!stack)
		return;
	screen_move_to(screen, indent);
	screen_put(screen, DIM, label);
	for (; stack && shown < MOST_FRAMES; stack = stack->outer) {
		bool is_kernel = frame_is_kernel(stack->name);

		if ((shown || stack->outer) && (stack->name == last || is_plumbing(stack->name) ||
						(is_kernel && shown >= MOST_KERNEL_FRAMES)))
			continue;
		last = stack->name;
		screen_move_to(screen, screen->column + 1);
		screen_make_room(screen, screen_measure(last) + 2, indent + 2);
		screen_put(screen, DIM, shown++ ? "← " : "");
		screen_put(screen, is_kernel ? DIM : PLAIN, last);
	}
	screen_put(screen, DIM, stack ? " …" : "");
	screen_end_line(screen);
}

bool causes_is_notable(const struct cause *cause, uint64_t duration_ns)
{
	return cause->total_ns >= duration_ns / NOTABLE_PART;
}

static struct word word_of_times(uint64_t count)
{
	struct word word = { "" };

	if (count > 1)
		stpcpy(stpcpy(word.text, " ×"), word_of_count(count).text);
	return word;
}

static char *describe_time(const struct cause *cause, uint64_t duration_ns)
{
	const uint64_t parts[] = { cause->asleep_ns - cause->blocked_ns, cause->blocked_ns };
	char *text = must_format("%s%s %s", cause->name, word_of_times(cause->count).text,
				 word_of_duration(cause->total_ns).text);

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (parts[i] > duration_ns / 100) {
			char *longer = must_format("%s (%s %s)", text,
						   looks[TRACEPROBE_THREAD_SLEEPING + i].label,
						   word_of_duration(parts[i]).text);

			free(text);
			text = longer;
		}
	}
	return text;
}

static char *describe_function(const struct cause *function, uint64_t samples)
{
	return must_format("%s %s", function->name, word_of_share(function->count, samples).text);
}

static void print_largest(const struct table *causes, const char *label,
			  char *(*describe)(const struct cause *, uint64_t), uint64_t whole,
			  size_t indent, struct screen *screen)
{
	if (!causes->count)
		return;
	screen_move_to(screen, indent);
	screen_put(screen, DIM, label);
	for (size_t i = 0; i < MIN(CAUSES_SHOWN, causes->count); i++)
		screen_put_item(screen, PLAIN, describe(causes->items[i], whole), indent);
	screen_end_line(screen);
}

void causes_print_spans(const struct causes *causes, uint64_t duration_ns, size_t indent,
			struct screen *screen)
{
	if (causes->spans.count && causes_is_notable(causes->spans.items[0], duration_ns))
		print_largest(&causes->spans, "spans inside", describe_time, duration_ns, indent,
			      screen);
}

static void put_thread(const struct thread_name *thread, size_t indent, struct screen *screen)
{
	const struct thread_label label = thread_label(thread);

	screen_move_to(screen, screen->column + 1);
	screen_make_room(screen, screen_measure(label.text), indent + 2);
	screen_put(screen, BOLD, thread->tid ? label.text : thread->name);
}

/* Goes on with the current line. */
static void print_waker(const struct waker *waker, size_t indent, struct screen *screen)
{
	const struct causes *causes = &waker->causes;

	put_thread(&waker->thread, indent, screen);
	if (waker->next)
		screen_print(screen, DIM, ", which had waited too, and then took %s",
			     word_of_duration(waker->duration_ns).text);
	screen_end_line(screen);
	indent += 2;
	for (size_t i = 0; i < MIN(CAUSES_SHOWN, causes->spans.count); i++) {
		const struct cause *span = causes->spans.items[i];

		if (i && !causes_is_notable(span, waker->duration_ns))
			break;
		screen_move_to(screen, indent);
		screen_put(screen, DIM, "in span ");
		screen_put(screen, BOLD, span->name);
		screen_print(screen, PLAIN, "%s %s", word_of_times(span->count).text,
			     word_of_duration(span->total_ns).text);
		screen_move_to(screen, screen->column + 2);
		screen_put_args(screen, span->args.items, span->args.count, indent + 2);
		screen_end_line(screen);
	}
	causes_print(causes, waker->duration_ns, indent, screen);
	causes_print_stack("busy in", causes->hot_path, indent, screen);
	causes_print_stack("woke it from", waker->stack, indent, screen);
}

/* Those that only passed the wake-up on share a line. Returns the first that did more. */
static const struct waker *print_waiters(const struct waker *waker, uint64_t wait_ns, size_t indent,
					 struct screen *screen)
{
	size_t count = 0;

	for (; waker->next && waker->duration_ns < wait_ns / 4; waker = waker->next) {
		screen_move_to(screen, indent);
		if (count++ >= MOST_WAITERS)
			continue;
		screen_put(screen, DIM, count > 1 ? " ←" : "woken by");
		put_thread(&waker->thread, indent, screen);
	}
	if (count > MOST_WAITERS)
		screen_print(screen, DIM, " and %zu more", count - MOST_WAITERS);
	if (count) {
		screen_put_item(screen, DIM, must_format("(waiting too)"), indent + 2);
		screen_end_line(screen);
	}
	return waker;
}

void causes_put_wait_args(const struct wait *wait, size_t indent, struct screen *screen)
{
	screen_move_to(screen, screen->column + 2);
	for (uint32_t i = 0; i < wait->args.count; i++)
		if (strcmp(wait->args.items[i].key.data, "before_attach") != 0)
			screen_put_args(screen, &wait->args.items[i], 1, indent);
}

void causes_print_waits(const struct cause *cause, size_t indent, struct screen *screen)
{
	const struct wait *wait = cause->wait;
	const struct waker *waker = cause->chain;
	const struct waker alone = { .thread = wait->waker };

	if (!waker && (wait->waker.tid || *wait->waker.name))
		waker = &alone;
	screen_move_to(screen, indent);
	screen_print(screen, looks[wait->state].style, "%s%s %s", looks[wait->state].label,
		     word_of_times(cause->count).text, word_of_duration(cause->total_ns).text);
	if (cause->count > 1)
		screen_print(screen, DIM, ", longest %s", word_of_duration(cause->longest_ns).text);
	if (wait->state == TRACEPROBE_THREAD_RUNNABLE && waker) {
		screen_put(screen, DIM, ", which was held by");
		print_waker(waker, indent, screen);
		return;
	}
	causes_put_wait_args(wait, indent + 2, screen);
	screen_end_line(screen);
	causes_print_stack("in", wait->stack, indent + 2, screen);
	for (; waker; waker = waker->next) {
		waker = print_waiters(waker, wait->duration_ns, indent + 2, screen);
		screen_move_to(screen, indent + 2);
		screen_put(screen, DIM, "woken by");
		print_waker(waker, indent + 2, screen);
	}
}

void causes_print(const struct causes *causes, uint64_t duration_ns, size_t indent,
		  struct screen *screen)
{
	uint64_t known_ns = 0;

	for (size_t i = 0; i < THREAD_STATES; i++)
		known_ns += causes->state_ns[i];
	if (known_ns) {
		screen_move_to(screen, indent);
		causes_put_states(causes->state_ns, duration_ns, indent, screen);
		screen_end_line(screen);
	}
	print_largest(&causes->calls, "system calls", describe_time, duration_ns, indent, screen);
	print_largest(&causes->functions, "hottest", describe_function, causes->samples, indent,
		      screen);
	TABLE_EACH(const struct cause *, cause, causes->waits)
		if (cause->wait && causes_is_notable(cause, duration_ns))
			causes_print_waits(cause, indent, screen);
}
