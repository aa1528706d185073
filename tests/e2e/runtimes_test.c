/* The built-in descriptions, on Debian's CPython, HotSpot and libstdc++. */
#include "harness.h"

#define PYTHON "/usr/bin/python3"

static json_t *with_text(const json_t *events, const char *key, const char *text)
{
	json_t *found = NULL, *event;
	size_t i;

	json_array_foreach(events, i, event) {
		const char *value = json_string_value(event_arg(event, key));

		if (value && !strcmp(value, text))
			found = event;
	}
	cr_assert(found, "no event has %s \"%s\"", key, text);
	return found;
}

TEST(runtimes, python_shows_its_collections_and_imports)
{
	static const char script[] = "import gc, json, os\n"
				     "try: import no_such_module\n"
				     "except ImportError: pass\n"
				     "gc.collect(); ring = []; ring.append(ring); del ring\n"
				     "gc.collect(1); os._exit(0)";
	json_t *imports, *collections;
	struct trace *trace;

	require_program(PYTHON);
	trace = RECORD("--no-follow", "-c", "python", "--", PYTHON, "-I", "-c", script);
	imports = trace_select(trace, "X", "import");
	assert_args(with_text(imports, "module", "json"), "{'module': 'json', 'found': true}");
	assert_args(with_text(imports, "module", "no_such_module"),
		    "{'module': 'no_such_module', 'found': false}");
	assert_inside(with_text(imports, "module", "json.decoder"),
		      with_text(imports, "module", "json"));
	collections = trace_select(trace, "X", "gc");
	assert_args(json_array_get(collections, json_array_size(collections) - 1),
		    "{'generation': 1, 'collected': 1}");
	cr_assert_eq(trace_count(trace, "I", NULL), 0, "the broken and hot probes are off");
}

TEST(runtimes, the_jvm_shows_its_collections)
{
	json_t *collections, *last;
	struct trace *trace;

	require_program("java");
	trace = RECORD("--no-follow", "-c", "hotspot.gc,hotspot.class", "--", "java",
		       "-XX:+UseSerialGC", "-Xmn256m", "-XX:TieredStopAtLevel=1",
		       "-XX:-UsePerfData", source_path("tests/fixtures/Collect.java"));
	collections = trace_select(trace, "X", "gc");
	assert_count(collections, 2);
	last = json_array_get(collections, 1);
	assert_args(last, "{'full': true}");
	assert_inside(
		with_text(trace_select(trace, "I", "mem__pool__gc__end"), "pool", "Tenured Gen"),
		last);
	with_text(trace_select(trace, "I", "class__loaded"), "class", "Collect");
}

TEST(runtimes, libstdcxx_shows_exceptions_only_when_asked)
{
	const char *program = FIXTURE("functions_throw.cc", DIRECT);
	struct trace *trace = RECORD("--no-follow", "-c", "libstdcxx", "--", program);

	assert_text(events_join(trace_select(trace, "I", NULL), "name"), "throw catch");
	assert_json(event_arg(trace_only(trace, "I", "catch"), "object"),
		    json_show(event_arg(trace_only(trace, "I", "throw"), "object")));
	assert_totals(RECORD("--no-follow", "--", program), 0, 0);
}
