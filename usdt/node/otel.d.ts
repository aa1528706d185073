/** An OpenTelemetry `SpanProcessor` that records each span in the category `otel`. */
export class TraceprobeSpanProcessor {
  onStart(span: object, parentContext?: unknown): void;
  onEnd(span: object): void;
  forceFlush(): Promise<void>;
  shutdown(): Promise<void>;
}
