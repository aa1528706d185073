/* SPDX-License-Identifier: MIT */
/* Starts the agent, and follows the process through loads and forks. */
#include <elf.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

#include "agent.h"
#include "environment.h"

extern char **environ;

struct agent agent;

/* Of two copies, the loader finds one, and the other stays idle. A static link names this. */
EXPORTED struct agent *traceprobe_agent = &agent;

/* Says that a file has the agent, even if it is stripped. */
__asm__(".pushsection " AGENT_NOTE_SECTION ",\"a\",%note\n.balign 4\n"
	".4byte 11,0,1\n.asciz \"traceprobe\"\n.balign 4\n.popsection");

static void *memory_map(size_t size)
{
	long address = SYSCALL(mmap, 0, (long)size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	return address < 0 ? NULL : (void *)address;
}

/* Removed at once, the segment lasts while anyone has it attached, and can still be attached. */
static struct agent_arena *arena_make(void)
{
	const long id = SYSCALL(shmget, IPC_PRIVATE, AGENT_ARENA_SIZE, SHM_NORESERVE | 0600);
	const long address = id < 0 ? id : SYSCALL(shmat, id);

	if (id >= 0)
		SYSCALL(shmctl, id, IPC_RMID);
	if (address < 0)
		return NULL;
	SYSCALL(madvise, address, AGENT_ARENA_SIZE, MADV_DONTDUMP);
	agent.state.arena_id = (int32_t)id;
	return (struct agent_arena *)address;
}

static void image_begin(void)
{
	const long pid = SYSCALL(getpid, 0);
	uint32_t clock = AGENT_CLOCK_NS;

	/* Yama would keep out the process's own user. Other users stay out in any case. */
	SYSCALL(prctl, PR_SET_PTRACER, (long)PR_SET_PTRACER_ANY);
	SYSCALL(prctl, PR_GET_NAME, (long)agent.state.name);
	/* A child's only thread has its id. */
	agent.state.pid = pid > 0 ? (int32_t)pid : agent_thread_id(0);
	agent.state.born_ns = agent_clock_read(&clock);
	agent.state.image = ADD(agent.arena->images, 1);
	STORE(*agent.image, agent.state.image);
}

void agent_adopt_child(void)
{
	image_begin();
	agent_modules_unlock();
	EACH_SLOT(slot)
	{
		struct agent_session *session = &agent.state.sessions[slot];

		session->is_writing = 0;
		if (!agent_session_check(slot))
			continue;
		/* Even a child that is not followed tells, so that its code is restored. */
		agent_news_post(slot, AGENT_NEWS_FORK, agent.state.pid, "");
		if (!session->follows)
			agent_session_abandon(slot, session->stamp);
	}
}

/* A handler that ran before this one may have had an event, which adopts the child too. */
static void on_fork(void)
{
	if (!*agent.image || agent.state.pid != agent_thread_id(0))
		agent_adopt_child();
}

static void limits_inherit(void)
{
	const char *digits = environment_find(environ, AGENT_FORBIDDEN_VARIABLE "=");
	int counter = PR_TSC_ENABLE;

	for (unsigned bit = 0; digits && digits[bit] && bit < 64; bit++)
		agent.forbidden |= (uint64_t)(digits[bit] == '1') << bit;
	SYSCALL(prctl, PR_GET_TSC, (long)&counter);
	agent.lacks_cycles |= counter != PR_TSC_ENABLE;
}

static void sessions_join(void)
{
	const char *at = environment_find(environ, AGENT_SESSIONS_VARIABLE "=");

	while (at && *at) {
		size_t size = 0;

		while (at[size] && at[size] != ',')
			size++;
		if (size == AGENT_INVITATION_SIZE)
			agent_hello(at);
		at += size + (at[size] != '\0');
	}
}

#ifdef AGENT_STATIC
bool agent_is_in_front(void)
{
	return false;
}

int agent_at_fork(void (*child)(void))
{
	return pthread_atfork(NULL, NULL, child);
}
#endif

__attribute__((constructor(101))) void agent_start(void)
{
	static bool has_tried;
	struct agent_state *state = &agent.state;

	/* The user of a setuid program must not steer it. */
	if (SWAP(has_tried, true) || getauxval(AT_SECURE) || traceprobe_agent != &agent)
		return;
	limits_inherit();
	agent.image = memory_map(SMALLEST_PAGE);
	agent.modules = memory_map(AGENT_MAX_MODULES * sizeof(*agent.modules));
	if (!agent.image || !agent.modules || !(agent.arena = arena_make()))
		return;
	SYSCALL(madvise, (long)agent.image, SMALLEST_PAGE, MADV_WIPEONFORK);
	agent.stack_top = getauxval(AT_EXECFN);
	agent_threads_start();
	agent_at_fork(on_fork);
	image_begin();
	state->spare_region = agent_is_in_front() ? (uintptr_t)memory_map(AGENT_SPARE_SIZE) : 0;
	state->machine = OWN_MACHINE;
	state->image_word = (uintptr_t)agent.image;
	state->entry = (uintptr_t)agent_entry;
	state->modules = (uintptr_t)agent.modules;
	agent_modules_scan();
	state->token = agent.arena->token = (state->born_ns ^ (uintptr_t)agent.arena << 16) | 1;
	agent.arena->state = (uintptr_t)state;
	STORE(state->magic, AGENT_MAGIC);
	STORE(agent.arena->magic, AGENT_MAGIC);
	sessions_join();
	for (uint32_t i = 0; i < state->module_count; i++)
		agent_pool_share(&agent.modules[i]);
}

void agent_load(bool has_run)
{
	/* A file that is linked with -z initfirst comes even before libc has the environment. */
	if (environ)
		agent_start();
	if (!agent.arena || !agent_modules_scan())
		return;
	if (has_run)
		ADD(agent.state.late_loads, 1);
	agent_gate();
}
