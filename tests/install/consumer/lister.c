/* A user of libtraceprobe: prints the sites of a file. */
#include <stdio.h>

#include <traceprobe/session.h>

static void print_site(void *context, const struct traceprobe_site *site)
{
	fprintf(context, "%s %s\n", site->category, site->name);
}

int main(int argc, char **argv)
{
	struct traceprobe_list_options options = { .size = sizeof(options),
						   .path = argv[argc - 1],
						   .on_site = print_site,
						   .context = stdout };

	return traceprobe_list_sites(&options, NULL) < 0;
}
