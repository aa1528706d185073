/* Small JSON traces whose right answers are known, and the report's parts. */
#pragma once

#include "harness.h"

/* In `events`, ' stands for ". */
static inline void write_trace(const char *path, const char *events)
{
	char *text = (char *)format("[%s]", events);

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	file_write(path, text, strlen(text));
}

#define SPAN(category, name, ts, dur) \
	"{'ph':'X','cat':'" category "','name':'" name "','pid':1,'tid':1,'ts':" ts ",'dur':" dur \
	"},"
#define STATE(name, ts, dur) \
	"{'ph':'X','name':'" name "','pid':1,'tid':1000000001,'ts':" ts ",'dur':" dur \
	",'args':{'tid':1}},"
#define SAMPLE(ts, stack) \
	"{'ph':'I','pid':1,'tid':2000000001,'ts':" ts ",'args':{'tid':1,'stack':[" stack "]}},"
#define LOST \
	"{'ph':'I','cat':'traceprobe','name':'lost','pid':1,'tid':1,'ts':0,'args':{'events':7}},"

#define REPORT(...) (process_expect(CLI("report", __VA_ARGS__), 0)->out.text)
#define REPORT_PART(key, ...) json_object_get(json_parse(REPORT("--json", __VA_ARGS__)), key)
