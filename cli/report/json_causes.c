#include "report/json_causes.h"

#include <sys/param.h>

#include "must.h"
#include "quote.h"
#include "report/json_item.h"

const char *json_state_name(enum traceprobe_thread_state state)
{
	static const char *const names[] = { "running", "runnable", "sleeping", "blocked" };

	return names[state];
}

void json_set_stack(json_t *item, const char *key, const struct stack *stack)
{
	json_t *list = stack ? item_add_list(item, key) : NULL;

	for (; stack; stack = stack->outer)
		must_have(json_array_append_new(list, quote_for_json(stack->name)) ? NULL : list);
}

void json_set_states(json_t *item, const uint64_t state_ns[THREAD_STATES])
{
	static const char *const keys[] = { "running_ns", "runnable_ns", "sleeping_ns",
					    "blocked_ns" };
	bool has_states = false;

	for (size_t i = 0; i < THREAD_STATES; i++)
		has_states |= state_ns[i] != 0;
	for (size_t i = 0; has_states && i < THREAD_STATES; i++)
		item_set_count(item, keys[i], state_ns[i]);
}

void json_set_wait(json_t *item, const struct wait *wait, uint64_t origin_ns)
{
	item_set(item, "state", json_string(json_state_name(wait->state)));
	item_set_count(item, "time_ns", wait->begin_ns - origin_ns);
	item_set_count(item, "duration_ns", wait->duration_ns);
	if (wait->unfinished)
		item_set(item, "unfinished", json_true());
	item_set_args(item, "args", wait->args);
	json_set_stack(item, "stack", wait->stack);
}

static json_t *add_cause(json_t *list, const struct cause *cause)
{
	json_t *item = item_add(list);

	item_set(item, "name", quote_for_json(cause->name));
	item_set_count(item, "count", cause->count);
	item_set_count(item, "total_ns", cause->total_ns);
	return item;
}

static void add_waker(json_t *list, const struct waker *waker, uint64_t origin_ns)
{
	json_t *item = item_add(list), *spans;

	item_set_thread(item, &waker->thread);
	item_set_count(item, "duration_ns", waker->duration_ns);
	json_set_stack(item, "stack", waker->stack);
	json_set_stack(item, "busy_stack", waker->causes.hot_path);
	spans = item_add_list(item, "spans");
	for (size_t i = 0; i < MIN(waker->causes.spans.count, CAUSES_SHOWN); i++) {
		const struct cause *span = waker->causes.spans.items[i];

		item_set_args(add_cause(spans, span), "args", span->args);
	}
	json_set_causes(item, &waker->causes, origin_ns);
}

json_t *json_of_waits(const struct cause *cause, uint64_t origin_ns)
{
	json_t *item = must_have(json_object()), *wakers;

	item_set_count(item, "count", cause->count);
	item_set_count(item, "total_ns", cause->total_ns);
	json_set_wait(item, cause->wait, origin_ns);
	wakers = cause->chain ? item_add_list(item, "wakers") : NULL;
	for (const struct waker *waker = cause->chain; waker; waker = waker->next)
		add_waker(wakers, waker, origin_ns);
	return item;
}

void json_set_waits(json_t *item, const struct causes *causes, uint64_t origin_ns)
{
	json_t *list = causes->waits.count ? item_add_list(item, "waits") : NULL;

	TABLE_EACH(const struct cause *, cause, causes->waits)
		if (cause->wait)
			must_have(json_array_append_new(list, json_of_waits(cause, origin_ns))
					  ? NULL
					  : list);
}

void json_set_causes(json_t *item, const struct causes *causes, uint64_t origin_ns)
{
	json_t *list;

	json_set_states(item, causes->state_ns);
	list = item_add_list(item, "syscalls");
	TABLE_EACH(const struct cause *, call, causes->calls) {
		json_t *added = add_cause(list, call);

		item_set_count(added, "asleep_ns", call->asleep_ns);
		if (call->blocked_ns)
			item_set_count(added, "blocked_ns", call->blocked_ns);
	}
	list = item_add_list(item, "functions");
	TABLE_EACH(const struct cause *, function, causes->functions) {
		json_t *added = item_add(list);

		item_set(added, "name", quote_for_json(function->name));
		item_set_count(added, "samples", function->count);
	}
	json_set_waits(item, causes, origin_ns);
}
