/* count(limit, id) resolves to the number of primes below `limit`, found on a libuv worker. */
#define TRACEPROBE_BUFFERED

#include <node_api.h>
#include <stdlib.h>
#include <traceprobe.h>

struct job {
	napi_async_work work;
	napi_deferred deferred;
	int64_t id; /* of the flow that server.js began */
	uint32_t limit;
	uint32_t primes;
};

static bool is_prime(uint32_t n)
{
	for (uint32_t divisor = 2; divisor <= n / divisor; divisor++)
		if (n % divisor == 0)
			return false;
	return true;
}

static void execute(napi_env env __attribute__((unused)), void *data)
{
	struct job *job = data;

	TP_SCOPE("primes", "count", "limit", job->limit);
	TP_FLOW_STEP("primes", "job", job->id);
	for (uint32_t n = 2; n < job->limit; n++)
		job->primes += is_prime(n);
}

static void complete(napi_env env, napi_status status __attribute__((unused)), void *data)
{
	struct job *job = data;
	napi_value primes;

	if (napi_create_uint32(env, job->primes, &primes) == napi_ok)
		napi_resolve_deferred(env, job->deferred, primes);
	napi_delete_async_work(env, job->work);
	free(job);
}

static napi_value count(napi_env env, napi_callback_info info)
{
	struct job *job = calloc(1, sizeof(*job));
	napi_value args[2], name, promise;
	size_t arg_count = 2;

	if (job && napi_get_cb_info(env, info, &arg_count, args, NULL, NULL) == napi_ok &&
	    napi_get_value_uint32(env, args[0], &job->limit) == napi_ok &&
	    napi_get_value_int64(env, args[1], &job->id) == napi_ok &&
	    napi_create_string_utf8(env, "PRIMES", NAPI_AUTO_LENGTH, &name) == napi_ok &&
	    napi_create_promise(env, &job->deferred, &promise) == napi_ok &&
	    napi_create_async_work(env, NULL, name, execute, complete, job, &job->work) ==
		    napi_ok &&
	    napi_queue_async_work(env, job->work) == napi_ok)
		return promise;
	free(job);
	napi_throw_error(env, NULL, "cannot start count(limit, id), which takes two numbers");
	return NULL;
}

NAPI_MODULE_INIT()
{
	const napi_property_descriptor property = { .utf8name = "count", .method = count };

	return napi_define_properties(env, exports, 1, &property) == napi_ok ? exports : NULL;
}
