/* The plain way to write a trace: `fprintf_json FILE COUNT` prints that many events of two
 * integers. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	const int64_t count = strtoll(argv[2], NULL, 10);
	const int pid = getpid();
	FILE *file = fopen(argv[1], "w");

	if (!file) {
		perror(argv[1]);
		return 1;
	}
	for (int64_t i = 0, ns = 0; i < count; i++, ns += 631)
		fprintf(file,
			"{\"ph\":\"I\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,"
			"\"ts\":%ld.%03ld,\"s\":\"t\",\"args\":{\"%s\":%ld,\"%s\":%ld}},\n",
			"event", "tick", pid, pid, ns / 1000, ns % 1000, "a", i, "b", count);
	return fclose(file) != 0;
}
