// OpenTelemetry's SDK with its batch processor. The exporter does nothing, which favours it.
'use strict';

const { BatchSpanProcessor, NodeTracerProvider } = require('@opentelemetry/sdk-trace-node');

const exporter = { export: (spans, done) => done({ code: 0 }), shutdown: async () => {} };
const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });

provider.register();
module.exports = provider;
