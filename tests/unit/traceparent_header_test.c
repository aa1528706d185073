/* TP_TRACEPARENT. */
#include <criterion/criterion.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <traceprobe.h>

#include "random.h"

#define TRACE "0af7651916cd43dd8448eb211c80319c"
#define SPAN "b7ad6b7169203331"
#define GOOD "00-" TRACE "-" SPAN "-01"

static bool matches(const char *pattern, const char *text)
{
	regex_t compiled;
	bool is_match;

	cr_assert_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
	is_match = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return is_match;
}

static void assert_gives(const char *incoming, const char *pattern)
{
	char out[TP_TRACEPARENT_SIZE];

	TP_TRACEPARENT(out, incoming);
	cr_assert(matches(pattern, out) && !strstr(out, SPAN), "%s gives %s", incoming, out);
}

Test(traceparent_header, keeps_the_trace_and_the_flags_that_are_defined)
{
	assert_gives(GOOD, "^00-" TRACE "-[0-9a-f]{16}-01$");
	assert_gives(" \t" GOOD "\r\n", "^00-" TRACE "-[0-9a-f]{16}-01$");
	assert_gives("00-" TRACE "-" SPAN "-00", "^00-" TRACE "-[0-9a-f]{16}-00$");
	assert_gives("cc-" TRACE "-" SPAN "-fd-more", "^00-" TRACE "-[0-9a-f]{16}-01$");
}

Test(traceparent_header, starts_a_trace_for_what_is_malformed)
{
	const char *const malformed[] = {
		NULL,
		"",
		GOOD "-more",
		"cc-" TRACE "-" SPAN "-01.more",
		"ff-" TRACE "-" SPAN "-01",
		"00-" TRACE "-0000000000000000-01",
		"00-00000000000000000000000000000000-" SPAN "-01",
		"00-" TRACE "-B7AD6B7169203331-01",
		"00-" TRACE "-" SPAN "-1",
	};

	for (size_t i = 0; i < sizeof(malformed) / sizeof(*malformed); i++) {
		char out[TP_TRACEPARENT_SIZE];

		TP_TRACEPARENT(out, malformed[i]);
		cr_assert(matches("^00-[0-9a-f]{32}-[0-9a-f]{16}-01$", out) &&
				  !strstr(out, TRACE) && !strstr(out, "0000000000000000"),
			  "%s gives %s", malformed[i], out);
	}
}

Test(traceparent_header, may_replace_its_own_input)
{
	char header[] = GOOD;

	TP_TRACEPARENT(header, header);
	cr_assert(matches("^00-" TRACE "-[0-9a-f]{16}-01$", header) && !strstr(header, SPAN));
}

Test(traceparent_header, agrees_with_the_grammar_on_damaged_headers)
{
	const char *grammar = "^ *(00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2} *|"
			      "(0[1-9a-f]|[1-9a-e][0-9a-f]|f[0-9a-e])"
			      "-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-.*| *))$";
	struct random random = { 18 };
	int kept = 0, rounds = 20000;
	regex_t compiled;

	cr_assert_eq(regcomp(&compiled, grammar, REG_EXTENDED | REG_NOSUB), 0);
	for (int round = 0; round < rounds; round++) {
		char text[64] = GOOD, out[TP_TRACEPARENT_SIZE];

		for (uint64_t left = 1 + random_below(&random, 3); left; left--)
			text[(50 + random_below(&random, round % 2 ? 14 : 58)) % 58] =
				"00ff9a-- Ag"[random_below(&random, 12)];
		TP_TRACEPARENT(out, text);
		bool is_kept = strlen(text) > 35 && !memcmp(out + 3, text + 3, 32);

		if (is_kept != !regexec(&compiled, text, 0, NULL, 0))
			cr_assert_fail("\"%s\" gives %s", text, out);
		kept += is_kept;
	}
	regfree(&compiled);
	cr_assert(kept > rounds / 10 && kept < rounds * 9 / 10, "one-sided: %d", kept);
}

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, 16);
}

Test(traceparent_header, ids_do_not_repeat_across_forks)
{
	const size_t children = 8, each = 3000, total = children * each;
	char(*ids)[16] =
		mmap(NULL, total * 16, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char out[TP_TRACEPARENT_SIZE];

	TP_TRACEPARENT(out, NULL);
	for (size_t child = 0; child < children; child++) {
		if (fork())
			continue;
		for (size_t i = child * each; i < (child + 1) * each; i += 3) {
			TP_TRACEPARENT(out, NULL);
			memcpy(ids[i], out + 3, 32);
			memcpy(ids[i + 2], out + 36, 16);
		}
		_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
	qsort(ids, total, 16, compare_ids);
	for (size_t i = 1; i < total; i++)
		if (!compare_ids(ids[i - 1], ids[i]))
			cr_assert_fail("%.16s comes twice", ids[i]);
}

/* The key is the bytes 0 to 15, and the message 0 to 7. The result is OpenSSL's. */
Test(traceparent_header, the_hash_is_siphash)
{
	const uint64_t key[] = { 0x0706050403020100, 0x0f0e0d0c0b0a0908 };

	cr_assert_eq(traceprobe_siphash_(key, key, 1), 0x93f5f5799a932462);
}
