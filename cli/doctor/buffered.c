#define TRACEPROBE_BUFFERED
#include <traceprobe.h>

#include "doctor/sites.h"

void doctor_fire_buffered(long count)
{
	for (long i = 0; i < count; i++)
		TP_INSTANT(DOCTOR_CATEGORY, "buffered", "index", i, "count", count);
}
