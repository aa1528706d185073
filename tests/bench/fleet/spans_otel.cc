// The spans of spans.c, sent by OpenTelemetry's SDK: URL COUNT. It prints its CPU time.
#include <cstdio>
#include <cstdlib>
#include <ctime>

#if __has_include(<opentelemetry/version.h>)
#include <opentelemetry/exporters/otlp/otlp_http_exporter_factory.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_options.h>
#include <opentelemetry/sdk/trace/batch_span_processor_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_options.h>
#include <opentelemetry/sdk/trace/tracer_provider_factory.h>

namespace otlp = opentelemetry::exporter::otlp;
namespace sdk = opentelemetry::sdk::trace;

int main(int, char **argv)
{
	static const char *const routes[] = { "/users/:id", "/orders", "/orders/:id/items" };
	const long count = std::strtol(argv[2], nullptr, 10);
	otlp::OtlpHttpExporterOptions exporter;
	sdk::BatchSpanProcessorOptions batches;

	exporter.url = argv[1];
	// So that it drops none, and sends batches as large as ours.
	batches.max_queue_size = count;
	batches.max_export_batch_size = 4096;
	auto provider = sdk::TracerProviderFactory::Create(sdk::BatchSpanProcessorFactory::Create(
		otlp::OtlpHttpExporterFactory::Create(exporter), batches));
	auto tracer = provider->GetTracer("http");
	const std::clock_t before = std::clock();

	for (long i = 0; i < count; i++)
		tracer->StartSpan("handle", { { "route", routes[i % 3] }, { "id", i } })->End();
	provider->ForceFlush();
	std::printf("%f\n", double(std::clock() - before) / CLOCKS_PER_SEC);
}
#endif
