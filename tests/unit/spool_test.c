/* Every reader gets the whole stream, however far behind it is. */
#include <criterion/criterion.h>
#include <dirent.h>

#include "collect/spool.h"
#include "random.h"
#include "support/clock.h"
#include "support/thread.h"

#define STREAM_WORDS (6 * SPOOL_MEMORY / sizeof(uint64_t))
#define PIECE_WORDS 40000

struct follower {
	struct spool *spool;
	struct spool_reader reader;
	uint64_t nap_ns; /* after each piece */
	uint64_t words;	 /* that were right */
	long last;
	pthread_t thread;
};

/* Each word of the stream is its own index. */
static void stream_write(struct spool *spool)
{
	static uint64_t piece[PIECE_WORDS];
	struct random random = { 1 };

	for (uint64_t done = 0, count; done < STREAM_WORDS; done += count) {
		count = 1 + random_below(&random, PIECE_WORDS);
		count = count < STREAM_WORDS - done ? count : STREAM_WORDS - done;
		for (uint64_t i = 0; i < count; i++)
			piece[i] = done + i;
		spool_begin(spool);
		spool_put(spool, piece, count * sizeof(*piece));
		spool_end(spool);
	}
	spool_close(spool);
}

static void *follow(void *context)
{
	struct follower *follower = context;
	uint64_t piece[PIECE_WORDS];

	while ((follower->last = spool_read(follower->spool, &follower->reader, piece,
					    sizeof(piece), clock_now() + 60 * NS_PER_S)) > 0) {
		for (size_t i = 0; i < (size_t)follower->last / sizeof(*piece); i++)
			if (piece[i] != follower->words++)
				return NULL;
		thread_sleep(follower->nap_ns);
	}
	return NULL;
}

static size_t descriptors_count(void)
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	cr_assert(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void assert_whole(const struct follower *follower)
{
	cr_assert_eq(follower->last, 0);
	cr_assert_eq(follower->words, STREAM_WORDS);
}

/* Readers that nap for these times follow the writer. A late one begins when it has finished. */
static void stream_share(bool has_late_reader)
{
	struct spool spool;
	struct follower followers[] = { { .nap_ns = 0 },
					{ .nap_ns = NS_PER_MS / 4 },
					{ .nap_ns = NS_PER_MS } };
	struct follower late = { .spool = &spool };
	size_t descriptors = descriptors_count();

	cr_assert_eq(spool_init(&spool, -1, NULL), 0);
	if (has_late_reader)
		spool_join(&spool, &late.reader);
	for (size_t i = 0; i < COUNT_OF(followers); i++) {
		followers[i].spool = &spool;
		spool_join(&spool, &followers[i].reader);
		cr_assert_eq(
			thread_start(&followers[i].thread, "reader", follow, &followers[i], NULL),
			0);
	}
	stream_write(&spool);
	for (size_t i = 0; i < COUNT_OF(followers); i++) {
		pthread_join(followers[i].thread, NULL);
		assert_whole(&followers[i]);
	}
	if (has_late_reader) {
		cr_assert_eq(descriptors_count(), descriptors + 1);
		follow(&late);
		assert_whole(&late);
	}
	cr_assert_eq(descriptors_count(), descriptors);
	spool_free(&spool);
}

Test(spool, spills_for_slow_readers_and_frees_the_file_when_they_catch_up)
{
	stream_share(false);
}

Test(spool, keeps_all_for_a_reader_that_has_not_begun)
{
	stream_share(true);
}

Test(spool, waits_for_its_readers_if_it_cannot_spill)
{
	setenv("TMPDIR", "/nonexistent", 1);
	stream_share(false);
}
