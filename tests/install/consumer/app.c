/* A user of the macros. */
#include <traceprobe.h>

int main(void)
{
	for (int i = 0; i < 3; i++)
		TP_INSTANT("app", "tick", "i", i);
	return 0;
}
