/* A user of Perfetto's API. */
#include <perfetto.h>

PERFETTO_DEFINE_CATEGORIES(perfetto::Category("app"));

void tick()
{
	TRACE_EVENT("app", "tick");
}
