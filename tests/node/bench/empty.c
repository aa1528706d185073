/* The floor of any addon: a Node-API function that does nothing. */
#include <node_api.h>

static napi_value empty(napi_env env __attribute__((unused)),
			napi_callback_info info __attribute__((unused)))
{
	return NULL;
}

NAPI_MODULE_INIT()
{
	const napi_property_descriptor property = { .utf8name = "empty", .method = empty };

	return napi_define_properties(env, exports, 1, &property) == napi_ok ? exports : NULL;
}
