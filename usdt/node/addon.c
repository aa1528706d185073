/*
 * The buffered lane, for JavaScript. Crossing Node-API costs more with each argument, so none is
 * passed on the event path: JavaScript reads the semaphores in place, encodes an event into memory
 * that it shares with us (lib/encode.js), and calls append().
 */
#define NAPI_VERSION 8
#define TRACEPROBE_BUFFERED

#include <dlfcn.h>
#include <node_api.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <traceprobe.h>
#include <traceprobe/detail/registry.h>

/* A frame holds the largest event. Its odd size spreads the frames over the cache's sets. */
#define FRAME_COUNT 64
#define FRAME_SIZE 32960

/* Each JavaScript thread has one. Its first word describes the event to append. */
struct scratch {
	struct event {
		uint32_t category : 10;
		uint32_t frame : 6;
		uint32_t size : 16;
	} event;
	char frames[FRAME_COUNT][FRAME_SIZE];
};

_Static_assert(TRACEPROBE_REGISTRY_CAPACITY == 1 << 10 &&
		       FRAME_SIZE >= TRACEPROBE_INLINE_MAX_SIZE_ + TRACEPROBE_INLINE_MARGIN_,
	       "struct scratch does not fit the registry");

/* Workers share the registry. */
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;

/* The scratch is the instance's data, which is quicker to get than a callback's. */
static napi_value append(napi_env env, napi_callback_info info __attribute__((unused)))
{
	void *data;

	if (napi_get_instance_data(env, &data) != napi_ok)
		return NULL;
	const struct scratch *scratch = data;
	/* In one load, as JavaScript has just stored it in one. */
	const struct event event = *(const volatile struct event *)&scratch->event;

	if (event.size <= TRACEPROBE_INLINE_MAX_SIZE_)
		traceprobe_registry_append_(event.category, scratch->frames[event.frame],
					    event.size);
	return NULL;
}

static napi_value add_category(napi_env env, napi_callback_info info)
{
	/* One character more, so that a name that is too long does not pass for its beginning. */
	char name[TRACEPROBE_REGISTRY_NAME_SIZE + 4];
	napi_value argument, result = NULL;
	size_t count = 1;
	int index = -1;

	if (napi_get_cb_info(env, info, &count, &argument, NULL, NULL) == napi_ok &&
	    napi_get_value_string_utf8(env, argument, name, sizeof(name), NULL) == napi_ok) {
		pthread_mutex_lock(&registry_lock);
		index = traceprobe_registry_add_(name);
		pthread_mutex_unlock(&registry_lock);
	}
	napi_create_int32(env, index, &result);
	return result;
}

static napi_value name_thread(napi_env env, napi_callback_info info)
{
	/* The kernel's limit. Node-API cuts between characters. */
	char name[16];
	napi_value argument;
	size_t count = 1;

	if (napi_get_cb_info(env, info, &count, &argument, NULL, NULL) == napi_ok &&
	    napi_get_value_string_utf8(env, argument, name, sizeof(name), NULL) == napi_ok)
		prctl(PR_SET_NAME, name);
	return NULL;
}

static bool export_function(napi_env env, napi_value exports, const char *name,
			    napi_callback callback)
{
	napi_value function;

	return napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, NULL, &function) ==
		       napi_ok &&
	       napi_set_named_property(env, exports, name, function) == napi_ok;
}

static bool export_append(napi_env env, napi_value exports)
{
	napi_value buffer;
	napi_ref for_good;
	void *scratch;

	return napi_create_arraybuffer(env, sizeof(struct scratch), &scratch, &buffer) == napi_ok &&
	       napi_create_reference(env, buffer, 1, &for_good) == napi_ok &&
	       napi_set_named_property(env, exports, "scratch", buffer) == napi_ok &&
	       napi_set_instance_data(env, scratch, NULL, NULL) == napi_ok &&
	       export_function(env, exports, "append", append);
}

static bool export_semaphores(napi_env env, napi_value exports)
{
	napi_value buffer;

	return napi_create_external_arraybuffer(env, (void *)traceprobe_registry_semaphores_(),
						TRACEPROBE_REGISTRY_CAPACITY * sizeof(uint16_t),
						NULL, NULL, &buffer) == napi_ok &&
	       napi_set_named_property(env, exports, "semaphores", buffer) == napi_ok;
}

static bool export_tid(napi_env env, napi_value exports)
{
	napi_value tid;

	return napi_create_int32(env, (int32_t)syscall(SYS_gettid), &tid) == napi_ok &&
	       napi_set_named_property(env, exports, "tid", tid) == napi_ok;
}

/*
 * So that the process can be recorded without privileges. As a global library the agent hears of
 * addons that are loaded later. Where it cannot be loaded, as with musl, `record -p` says what to
 * do.
 */
static void agent_load(void)
{
	if (!dlsym(RTLD_DEFAULT, "traceprobe_agent"))
		dlopen("$ORIGIN/libtraceprobe-agent.so", RTLD_NOW | RTLD_GLOBAL);
}

NAPI_MODULE_INIT()
{
	agent_load();
	if (!export_append(env, exports) || !export_semaphores(env, exports) ||
	    !export_tid(env, exports) ||
	    !export_function(env, exports, "addCategory", add_category) ||
	    !export_function(env, exports, "nameThread", name_thread))
		napi_throw_error(env, NULL, "this runtime cannot share memory with an addon");
	return exports;
}
