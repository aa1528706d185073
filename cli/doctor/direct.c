#include <traceprobe.h>

#include "doctor/sites.h"

void doctor_fire_direct(long count)
{
	for (long i = 0; i < count; i++)
		TP_INSTANT(DOCTOR_CATEGORY, "direct", "index", i, "count", count);
}
