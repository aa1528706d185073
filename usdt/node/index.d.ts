/** Values by key, or a function that is called for them only while the category is enabled. */
export type Args = object | (() => object | undefined) | undefined;

/** A string is hashed, and an object stands for itself, as a pointer does in C. */
export type Id = number | bigint | string | object;

/** Patterns such as `'http,db.*,-db.pool'`, as `traceprobe record -c` takes them. */
export type Filter = string | readonly string[];

/** An argument as it is recorded. Objects have become JSON text. */
export type Value = number | bigint | boolean | string | null;

/** No method throws, except to pass on what `fn` throws. */
export interface Category {
  readonly name: string;
  /** True while a session or a listener wants this category. */
  readonly enabled: boolean;

  /** A span around the call of `fn`. It is the parent of those that `fn` begins, now or later. */
  span<T>(name: string, fn: () => T): T;
  span<T>(name: string, args: Args, fn: () => T): T;
  /** A span from the call of `fn` until its promise settles. It may overlap others. */
  asyncSpan<T>(name: string, fn: () => T): T;
  asyncSpan<T>(name: string, args: Args, fn: () => T): T;

  begin(name: string, args?: Args): void;
  /** Closes this thread's innermost `begin` of the category, and adds its arguments. */
  end(args?: Args): void;
  instant(name: string, args?: Args): void;
  counter(name: string, value: number | bigint): void;

  asyncBegin(name: string, id: Id, args?: Args): void;
  asyncInstant(name: string, id: Id, args?: Args): void;
  asyncEnd(name: string, id: Id, args?: Args): void;

  /** An arrow through the points that share a category, a name and an id. */
  flowBegin(name: string, id: Id): void;
  flowStep(name: string, id: Id): void;
  flowEnd(name: string, id: Id): void;
}

/** What a listener gets. A span comes once, when it ends. */
export interface TraceEvent {
  kind: 'span' | 'instant' | 'counter' | 'async_span' | 'async_instant'
    | 'flow_begin' | 'flow_step' | 'flow_end';
  category: string;
  name: string;
  /** In milliseconds, on the clock of `performance.now()`. */
  startTime: number;
  /** In milliseconds; 0 for all but spans. */
  duration: number;
  /** Of async and flow events. */
  id?: number | bigint;
  args: Record<string, Value>;
}

export interface DebugLogger {
  (...args: unknown[]): void;
  /** True while lines are printed or recorded. */
  readonly enabled: boolean;
}

export interface RecordOptions {
  /** By default `'*'`. */
  categories?: Filter;
  /** As `traceprobe record -o` takes it. By default `trace-{pid}-{rotation}.json`. */
  output?: string;
  /** More options for `traceprobe record`, such as `['--min-duration', '5ms']`. */
  args?: readonly string[];
}

export interface RecordResult {
  /** The file that was written last. */
  output: string;
  events: number;
  lost: number;
}

/** Each promise resolves once the change is in force. */
export interface Recording {
  /** Records these categories too, and gives the token that `remove` takes. */
  add(filter: Filter): Promise<string>;
  remove(token: string): Promise<void>;
  /** Replaces the starting filter. What was added stays. */
  set(filter: Filter): Promise<void>;
  pause(): Promise<void>;
  resume(): Promise<void>;
  /** The patterns of the starting filter, then of those added. */
  categories(): string[];
  /** Resolves once the output is complete. */
  stop(): Promise<RecordResult>;
}

/** The one object for that category. Throws a TypeError if the name is malformed. */
export function category(name: string): Category;

/** Like `util.debuglog`. Its lines are also instants in the category `debug.SECTION`. */
export function debuglog(section: string, onFirstCall?: (log: DebugLogger) => void): DebugLogger;

/** The names of this thread's categories, sorted. */
export function list(): string[];

/** Listens to this thread's JavaScript events. Returns the function that removes the listener. */
export function on(filter: Filter, listener: (event: TraceEvent) => unknown): () => void;

/** The W3C header for an outgoing call from the current span. With none, it begins a new trace. */
export function traceparent(): string;

/** Records this process with the `traceprobe` command. It needs no privileges. */
export function record(options?: RecordOptions): Promise<Recording>;
