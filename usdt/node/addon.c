/*
 * The buffered lane, for JavaScript. Crossing Node-API costs more with each argument, so none is
 * passed on the event path: JavaScript reads the semaphores in place, encodes an event into memory
 * that it shares with us (lib/encode.js), and calls append().
 */
#define NAPI_VERSION 8
#define TRACEPROBE_BUFFERED

#include <node_api.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <traceprobe.h>
#include <traceprobe/detail/registry.h>

/* A frame holds the largest event. Its odd size spreads the frames over the cache's sets. */
#define FRAME_COUNT 64
#define FRAME_SIZE 32960

/* Each JavaScript thread has one. The first three fields describe the event to append. */
struct scratch {
	uint32_t category : 10;
	uint32_t frame : 6;
	uint32_t size : 16;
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

	if (scratch->size <= TRACEPROBE_INLINE_MAX_SIZE_)
		traceprobe_registry_append_(scratch->category, scratch->frames[scratch->frame],
					    scratch->size);
	return NULL;
}

static napi_value add_category(napi_env env, napi_callback_info info)
{
	/* One byte more, so that a name that is too long does not pass for its beginning. */
	char name[TRACEPROBE_REGISTRY_NAME_SIZE + 1];
	napi_value argument, result = NULL;
	size_t count = 1;
	int index = -1;

	if (napi_get_cb_info(env, info, &count, &argument, NULL, NULL) == napi_ok &&
	    napi_get_value_string_latin1(env, argument, name, sizeof(name), NULL) == napi_ok) {
		pthread_mutex_lock(&registry_lock);
		index = traceprobe_registry_add_(name);
		pthread_mutex_unlock(&registry_lock);
	}
	napi_create_int32(env, index, &result);
	return result;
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

NAPI_MODULE_INIT()
{
	if (!export_append(env, exports) || !export_semaphores(env, exports) ||
	    !export_tid(env, exports) ||
	    !export_function(env, exports, "addCategory", add_category))
		napi_throw_error(env, NULL, "this runtime cannot share memory with an addon");
	return exports;
}
