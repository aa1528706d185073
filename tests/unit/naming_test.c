/* How the names of stock probes pair, and what a function pattern covers. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include <traceprobe/abi.h>

#include "random.h"
#include "sites/demangle.h"
#include "sites/function_pattern.h"
#include "sites/probe_pairs.h"

static void word_make(struct random *random, const char *letters, char to[static 16])
{
	size_t size = 1 + random_below(random, 15);

	for (size_t i = 0; i < size; i++)
		to[i] = letters[random_below(random, strlen(letters))];
	to[0] = to[size - 1] = 'a';
	to[size] = '\0';
}

static bool is_the_other(void *context, const char *probe)
{
	return !strcmp(context, probe);
}

Test(pair, both_halves_find_each_other_and_the_same_name)
{
	static const char *const words[][2] = {
		{ "start", "done" }, { "begin", "end" }, { "start", "end" }, { "entry", "return" }
	};
	static const char *const separators[] = { "__", "_", "-" };
	struct random random = { 1 };

	for (int round = 0; round < 2000; round++) {
		const char *separator = separators[random_below(&random, 3)];
		size_t pair = random_below(&random, 4);
		struct probe_pair found;
		char stem[16], names[2][32];

		word_make(&random, "ab_-", stem);
		for (size_t half = 0; half < 2; half++)
			snprintf(names[half], sizeof(names[half]), "%s%s%s", stem, separator,
				 words[pair][half]);
		for (size_t half = 0; half < 2; half++) {
			cr_assert(
				probe_pair_find(names[half], is_the_other, names[!half], &found) &&
					found.stem_size == strlen(stem) &&
					found.is_recursive == (pair == 3) &&
					found.kind == (half ? TRACEPROBE_KIND_SCOPE_END
							    : TRACEPROBE_KIND_SCOPE),
				"%s", names[half]);
			cr_assert_not(probe_pair_find(names[half], is_the_other, stem, &found));
		}
	}
	cr_assert_not(
		probe_pair_find("restart", is_the_other, "redone", &(struct probe_pair){ 0 }));
}

Test(pattern, a_file_and_a_qualified_name_come_apart_as_they_were_joined)
{
	struct random random = { 2 };

	for (int round = 0; round < 2000; round++) {
		char file[16], outer[16], inner[16], name[40], text[80];
		bool has_file = random_below(&random, 2);
		struct traceprobe_error error;
		struct function_patterns patterns = { 0 };

		word_make(&random, "ab. +-", file);
		word_make(&random, "ab_<>", outer);
		word_make(&random, "ab_[]", inner);
		snprintf(name, sizeof(name), "%s::%s", outer, inner);
		snprintf(text, sizeof(text), " %s%s%s\r", has_file ? file : "",
			 has_file ? ": " : "", name);
		cr_assert_eq(function_patterns_add(&patterns, text, NULL, &error), 0);
		cr_assert(has_file ? !strcmp(patterns.list.items->file, file)
				   : !patterns.list.items->file,
			  "%s", text);
		cr_assert(function_pattern_covers_name(patterns.list.items, name) &&
				  !function_pattern_covers_name(patterns.list.items, inner),
			  "%s", text);
		function_patterns_free(&patterns);
	}
}

Test(pattern, versions_of_files_and_copies_of_functions_go_by_the_plain_name)
{
	const struct stat status = { .st_ino = 1 };
	struct traceprobe_error error;
	struct function_patterns patterns = { 0 };

	cr_assert_eq(function_patterns_add(&patterns, "libz:main", NULL, &error), 0);
	cr_assert(function_pattern_covers_file(patterns.list.items, "/usr/lib/libz.so.1.2.13",
					       &status));
	cr_assert_not(function_pattern_covers_file(patterns.list.items, "/usr/lib/libzstd.so.1",
						   &status));
	cr_assert(function_pattern_covers_name(patterns.list.items, "main.constprop.0.isra.0"));
	cr_assert(function_pattern_covers_name(patterns.list.items, "main.specialized.1"));
	cr_assert_not(function_pattern_covers_name(patterns.list.items, "main.serve"));
	function_patterns_free(&patterns);
}

Test(demangle, rust_loses_its_hashes_and_suffixes)
{
	char name[64];

	demangle_function("_ZN3app4shop5price17h5f3e2d1c0b9a8765E.llvm.12", false, name,
			  sizeof(name));
	cr_assert_str_eq(name, "app::shop::price");
	demangle_function("_RNvNtCs1a2B3c_3app4shop5price", true, name, sizeof(name));
	cr_assert_str_eq(name, "app::shop::price");
	demangle_function("_ZN4shop4ringEi.isra.0", true, name, sizeof(name));
	cr_assert_str_eq(name, "shop::ring(int).isra.0");
}

Test(function_args, any_spacing_gives_the_same_keys_paths_and_types)
{
	static const char *const spaces[] = { "", " ", "\t", "\r\n" }, *const joints[] = { ".",
											   "->" };
	struct random random = { 4 };

	for (int round = 0; round < 2000; round++) {
		const char *space = spaces[random_below(&random, 4)];
		char key[16], variable[16], field[16], path[40], text[160];
		struct traceprobe_error error;
		function_arg_list args = { 0 };

		word_make(&random, "ab -.", key);
		word_make(&random, "ab_1", variable);
		word_make(&random, "ab_1", field);
		snprintf(path, sizeof(path), "%s.%s", variable, field);
		snprintf(text, sizeof(text), "%s*,%s%s=%s%s%s%s%s:%sbool%s,", space, key, space,
			 variable, space, joints[random_below(&random, 2)], space, field, space,
			 space);
		cr_assert_eq(function_args_parse(&args, text, &error), 0, "%s", text);
		cr_assert(args.count == 2 && !args.items[0].key &&
				  !strcmp(args.items[1].key, key) &&
				  !strcmp(args.items[1].value, path) &&
				  args.items[1].type == DESCRIBED_BOOL,
			  "%s", text);
		function_args_free(&args);
	}
}

Test(demangle, a_name_loses_its_tags_and_is_refused_if_it_does_not_fit)
{
	char name[32];

	cr_assert(demangle("_ZN4shop4ringB5cxx11Ei", true, name, sizeof(name)));
	cr_assert_str_eq(name, "shop::ring(int)");
	cr_assert_not(demangle("_ZN4shop4ringEi", false, name, 10));
	cr_assert_not(demangle("main", false, name, sizeof(name)));
}
