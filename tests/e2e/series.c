#include "series.h"

void file_await(const char *path)
{
	for (uint64_t deadline = 0; !file_exists(path);)
		test_retry(&deadline, path);
}

struct trace *series_part(int number)
{
	return trace_load(format("p%d.json", number));
}

int series_count(void)
{
	int count = 0;

	while (file_exists(format("p%d.json", count + 1)))
		count++;
	return count;
}

struct trace series_join(void)
{
	struct trace all = { .events = json_parse("[]") };

	for (int number = 1, count = series_count(); number <= count; number++) {
		struct trace *part = series_part(number);

		json_array_extend(all.events, part->events);
		all.hits += part->hits;
		all.lost += part->lost;
	}
	return all;
}
