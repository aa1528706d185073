// node -r otel_http.js: OpenTelemetry's SDK with its HTTP instrumentation.
'use strict';

const { registerInstrumentations } = require('@opentelemetry/instrumentation');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');

require('./otel.js');
registerInstrumentations({ instrumentations: [new HttpInstrumentation()] });
