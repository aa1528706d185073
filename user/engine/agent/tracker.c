#include "engine/agent/tracker.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/thread.h"

#define TICK_MS 100
#define MOST_CALLERS 64
#define MOST_EVENTS 64
/* A family's memory may be used by processes that are not traced, so we wait no longer for one. */
#define STRAGGLER_NS (2 * NS_PER_S)
#define ADDRESS_PREFIX "traceprobe-"

static struct engine_host *host_of(const struct agent_tracker *tracker)
{
	return tracker->targets.switcher.host;
}

static void failure_tell(struct agent_tracker *tracker, int result,
			 const struct traceprobe_error *error)
{
	if (result >= 0 || !strcmp(tracker->last_warning, error->message))
		return;
	memcpy(tracker->last_warning, error->message, sizeof(tracker->last_warning));
	warnings_add(&host_of(tracker)->warnings, "%s", error->message);
}

/* Only we end a family, and only the collector's thread frees one, once it has been ended. */
static struct family *family_next(struct agent_tracker *tracker, struct family *after,
				  bool ends_that)
{
	struct families *families = &tracker->targets.switcher.families;
	LOCKED(&families->lock);
	struct family *next = after ? after->next : families->list;

	if (after && ends_that)
		after->is_over = true;
	while (next && next->is_over)
		next = next->next;
	return next;
}

static void news_read(struct agent_tracker *tracker, struct family *family)
{
	const uint64_t now = clock_now();
	const uint32_t posted = SHARED_LOAD(family->lease->news_posted);
	struct traceprobe_error error;

	if (posted == family->news_seen)
		return;
	/* Forks first, since a child's other news may lie before its own. */
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < AGENT_MAX_NEWS && i < posted; i++) {
			struct agent_news *shared = &family->lease->news[i], news;
			const uint32_t kind = SHARED_LOAD(shared->kind);

			if (kind <= AGENT_NEWS_UNFINISHED || (!pass && kind != AGENT_NEWS_FORK))
				continue;
			news = *(volatile struct agent_news *)shared;
			news.path[sizeof(news.path) - 1] = '\0';
			__atomic_store_n(&shared->kind, AGENT_NEWS_NONE, __ATOMIC_RELEASE);
			failure_tell(tracker,
				     agent_targets_hear(&tracker->targets, family, &news, &error),
				     &error);
		}

	LOCKED(&tracker->targets.switcher.families.lock);

	family->news_seen = posted;
	family->news_seen_ns = now;
}

void agent_tracker_catch_up(struct agent_tracker *tracker)
{
	bool is_over = false;

	for (struct family *family = NULL; (family = family_next(tracker, family, is_over));) {
		/* Before the news, or a child could post and die between the two. */
		is_over = !family->members && (clock_now() - family->empty_ns > STRAGGLER_NS ||
					       !tracker->targets.switcher.settings.follows ||
					       !family_segment_is_used(family, family->id));
		news_read(tracker, family);
		is_over &= !family->members;
		if (SHARED_LOAD(family->lease->unchecked_texts) &&
		    !TAKE(tracker->has_told_of_texts, true))
			warnings_add(
				&host_of(tracker)->warnings,
				"process %d forbids futex, by which the agent tests addresses, so some texts "
				"are <unreadable>: allow it, or use the buffered lane",
				family->pid);
	}
}

void agent_tracker_audit(struct agent_tracker *tracker)
{
	for (struct target *target = tracker->targets.table; target; target = target->hh.next) {
		image_audit(&tracker->targets.switcher, &target->image);
		image_check_name(&tracker->targets.switcher, &target->image);
	}
	tracker->audit_ns = clock_now() + NS_PER_S;
}

bool agent_tracker_expects(struct agent_tracker *tracker)
{
	return family_next(tracker, NULL, false);
}

/* False if the caller has said nothing yet. The kernel vouches for its pid. */
static bool hello_serve(struct agent_tracker *tracker, int caller)
{
	const struct agent_session *settings = &tracker->targets.switcher.settings;
	struct traceprobe_error error;
	struct agent_hello hello;
	struct target *target;
	struct ucred peer;
	const ssize_t size = recv(caller, &hello, sizeof(hello), MSG_DONTWAIT);

	if (size != sizeof(hello))
		return size >= 0 || errno != EAGAIN;
	if (memcmp(hello.invitation, settings->invitation, sizeof(hello.invitation)) != 0 ||
	    getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0 ||
	    !host_of(tracker)->catalog.is_recording)
		return true;
	/* All that it posted before it called. */
	agent_tracker_catch_up(tracker);
	target = settings->follows ? agent_targets_add(&tracker->targets, peer.pid)
				   : agent_targets_find(&tracker->targets, peer.pid);
	if (target)
		failure_tell(tracker,
			     agent_target_greet(&tracker->targets, target, hello.state, &error),
			     &error);
	else if (errno == EMFILE)
		failure_tell(
			tracker,
			error_system(
				&error, EMFILE,
				"some descendants are not traced, for lack of descriptors: raise "
				"ulimit -n"),
			&error);
	return true;
}

static void caller_dismiss(struct agent_tracker *tracker, size_t index)
{
	int *callers = tracker->callers.items;

	/* A child that has yet to run its program keeps the descriptor open. */
	epoll_ctl(tracker->targets.epoll_fd, EPOLL_CTL_DEL, callers[index], NULL);
	shutdown(callers[index], SHUT_RDWR);
	close(callers[index]);
	memmove(callers + index, callers + index + 1,
		(--tracker->callers.count - index) * sizeof(int));
}

static void callers_serve(struct agent_tracker *tracker)
{
	for (size_t i = 0; i < MOST_CALLERS; i++) {
		const int caller = accept4(tracker->listener, NULL, NULL, SOCK_CLOEXEC);

		if (caller < 0)
			break;
		if (!ARRAY_PUSH(tracker->callers, caller))
			close(caller);
		else
			epoll_ctl(tracker->targets.epoll_fd, EPOLL_CTL_ADD, caller,
				  &(struct epoll_event){ .events = EPOLLIN });
	}
	for (size_t i = 0; i < tracker->callers.count;)
		if (hello_serve(tracker, tracker->callers.items[i]) ||
		    tracker->callers.count > MOST_CALLERS)
			caller_dismiss(tracker, i);
		else
			i++;
}

static void events_serve(struct agent_tracker *tracker, const struct epoll_event *events, int count)
{
	struct engine_host *host = host_of(tracker);
	LOCKED(&host->catalog.lock);
	struct traceprobe_error error;
	eventfd_t ignored;

	eventfd_read(tracker->wake_fd, &ignored);
	callers_serve(tracker);
	if (!tracker->is_started)
		return;
	agent_tracker_catch_up(tracker);
	for (int i = 0; i < count; i++) {
		struct target *target =
			agent_targets_find(&tracker->targets, (pid_t)events[i].data.u64);

		if (target)
			agent_targets_remove(&tracker->targets, target, true);
	}
	agent_tracker_catch_up(tracker);
	if (!host->catalog.is_recording)
		return;
	for (struct target *target = tracker->targets.table; target; target = target->hh.next)
		failure_tell(tracker, agent_target_seek(&tracker->targets, target, &error), &error);
	if (clock_now() > tracker->audit_ns)
		agent_tracker_audit(tracker);
	host->review(host);
}

static void *tracker_run(void *context)
{
	struct agent_tracker *tracker = context;
	struct epoll_event events[MOST_EVENTS];

	families_hold(&tracker->targets.switcher.families);
	thread_hurry();
	while (!tracker->is_ending)
		events_serve(tracker, events,
			     epoll_wait(tracker->targets.epoll_fd, events, MOST_EVENTS, TICK_MS));
	return NULL;
}

static bool invitation_make(struct agent_session *settings)
{
	uint8_t random[AGENT_INVITATION_SIZE + sizeof(settings->stamp)];

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return false;
	for (size_t i = 0; i < AGENT_INVITATION_SIZE; i++)
		settings->invitation[i] = "0123456789abcdef"[random[i] % 16];
	memcpy(settings->invitation, ADDRESS_PREFIX, sizeof(ADDRESS_PREFIX) - 1);
	memcpy(&settings->stamp, random + AGENT_INVITATION_SIZE, sizeof(settings->stamp));
	settings->stamp |= 1;
	return true;
}

static bool listener_open(struct agent_tracker *tracker)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct epoll_event wanted = { .events = EPOLLIN };

	memcpy(address.sun_path + 1, tracker->targets.switcher.settings.invitation,
	       AGENT_ADDRESS_SIZE);
	return bind(tracker->listener, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path) + 1 + AGENT_ADDRESS_SIZE) == 0 &&
	       listen(tracker->listener, SOMAXCONN) == 0 &&
	       epoll_ctl(tracker->targets.epoll_fd, EPOLL_CTL_ADD, tracker->listener, &wanted) ==
		       0 &&
	       epoll_ctl(tracker->targets.epoll_fd, EPOLL_CTL_ADD, tracker->wake_fd, &wanted) == 0;
}

int agent_tracker_open(struct agent_tracker *tracker, struct traceprobe_error *error)
{
	struct switcher *switcher = &tracker->targets.switcher;
	int result;

	agent_targets_init(&tracker->targets);
	tracker->targets.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	tracker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	tracker->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (!invitation_make(&switcher->settings) || !listener_open(tracker))
		return error_system(
			error, errno,
			"cannot make a socket for the agent (%s): raise ulimit -n, or allow Unix "
			"sockets",
			strerror(errno));
	switcher->families.stamp = switcher->settings.stamp;
	result = thread_start(&tracker->thread, "tp-agents", tracker_run, tracker, error);
	tracker->is_running = result == 0;
	while (result == 0 && !__atomic_load_n(&switcher->families.holder, __ATOMIC_ACQUIRE))
		sched_yield();
	return result;
}

void agent_tracker_close(struct agent_tracker *tracker)
{
	tracker->is_ending = true;
	eventfd_write(tracker->wake_fd, 1);
	if (tracker->is_running)
		pthread_join(tracker->thread, NULL);
	while (tracker->callers.count)
		caller_dismiss(tracker, 0);
	free(tracker->callers.items);
	cleanup_fd(&tracker->listener);
	cleanup_fd(&tracker->wake_fd);
	cleanup_fd(&tracker->targets.epoll_fd);
}
