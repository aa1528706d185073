#include "write/backoff.h"

#include <sys/param.h>
#include <sys/random.h>

#include "support/clock.h"
#include "support/thread.h"

#define FIRST_PAUSE_NS (200 * NS_PER_MS)
#define LONGEST_PAUSE_NS (5 * NS_PER_S)

void backoff_fail(struct backoff *backoff, uint64_t asked_ns)
{
	uint64_t jitter = 0;

	backoff->pause_ns = MIN(2 * backoff->pause_ns ?: FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
	if (getrandom(&jitter, sizeof(jitter), GRND_NONBLOCK) > 0)
		jitter %= backoff->pause_ns / 2;
	backoff->next_ns = clock_now() + MAX(asked_ns, backoff->pause_ns / 2) + jitter;
}

enum backoff_verdict backoff_wait(struct backoff *backoff, const _Atomic enum urgency *urgency,
				  uint64_t patience_ns)
{
	for (;;) {
		enum urgency now = urgency ? *urgency : URGENCY_ENDING;
		uint64_t now_ns = clock_now();

		if (now == URGENCY_ENDING && backoff->pause_ns && !backoff->give_up_ns)
			backoff->give_up_ns = now_ns + patience_ns;
		if (backoff->give_up_ns && backoff->next_ns > backoff->give_up_ns)
			return BACKOFF_GIVE_UP;
		if (now_ns >= backoff->next_ns)
			return BACKOFF_TRY;
		if (now == URGENCY_NO_ROOM)
			return BACKOFF_SKIP;
		thread_sleep(MIN(URGENCY_POLL_MS * NS_PER_MS, backoff->next_ns - now_ns));
	}
}
