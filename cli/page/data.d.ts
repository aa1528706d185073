// The page's data: the JSON of docs/report.md, as data.c extends it and fit.c shortens it.

/** Any list may have been cut, and then has a count beside it. */
interface Cut { [key: `${string}_left_out`]: number | undefined }

interface Titled { category: string, name: string, async?: boolean, other?: boolean, by?: string[] }
interface OnThread { pid: number, tid: number, thread: string }
interface States { running_ns?: number, runnable_ns?: number, sleeping_ns?: number, blocked_ns?: number }
interface Figures {
  count: number, total_ns: number, self_ns: number,
  min_ns: number, p50_ns: number, p99_ns: number, max_ns: number,
}
interface SpanRow extends Titled, Figures { histogram: number[], syscall: boolean, idle: boolean }
interface Change extends Titled { added_ns: number, before: Figures | null, after: Figures | null }

interface Share { name: string, count: number, total_ns: number, args?: string[] }
interface Causes extends States {
  syscalls?: Share[], functions?: { name: string, samples: number }[], waits?: Wait[],
}
interface Waker extends OnThread, Causes { stack?: string[], spans: Share[] }
interface Wait {
  state: string, time_ns: number, duration_ns: number, count?: number, total_ns?: number,
  args: string[], stack?: string[], wakers?: Waker[],
}
interface Span extends Titled, OnThread, Causes, Cut {
  time_ns: number, duration_ns: number, args: string[],
}
interface TreeNode extends Span {
  self_ns: number, count: number, max_ns: number, end_ns: number, unfinished: number, failed: number,
  critical: boolean, critical_ns: number, more_children?: number, children: TreeNode[],
}
interface TreeRoot extends TreeNode { trace_id: string, end_to_end_ns: number }
interface Stretch extends OnThread, Causes { time_ns: number, duration_ns: number, stack?: string[] }
interface Instant extends Titled { count: number, first_ns: number, args?: string[] }
interface Finding {
  kind: string, name: string, value?: string,
  slow_share?: number, rest_share?: number, slow_ns?: number, rest_ns?: number,
}
interface FlameFrame { name: string, total: number, parent?: number, unfinished?: boolean }

interface Totals {
  label: string, events: number, lost: number, thread_count: number, from_ns: number, end_ns: number,
  uncertain_gaps: number, unmatched_ends: number, non_finite: number, unknown_events: number,
  min_duration_ns: number, sample: number, other_spans?: number, notices: Instant[],
}

interface PageData extends Totals, Cut {
  spans: SpanRow[],
  unfinished: (Titled & { count: number, at_least_ns: number })[],
  slowest: Span[],
  functions: { name: string, samples: number, samples_with_callees: number }[],
  counters: (Titled & { count: number, min: number | string, max: number | string, last: number | string })[],
  instants: Instant[],
  span_flame: FlameFrame[], span_flame_total: number,
  sample_flame: FlameFrame[], sample_flame_total: number,
  wait_flame: FlameFrame[], wait_flame_total: number,
  baseline?: Totals,
  changes?: Change[],
  requests?: TreeRoot[],
  commands?: TreeRoot[],
  tree_min_duration_ns?: number,
  outliers?: {
    name: string, count: number, slow_count: number, threshold_ns: number,
    slow_mean_ns: number, rest_mean_ns: number, findings: Finding[],
  },
  slowest_syscalls?: Span[],
  failed_syscalls?: (Span & { count: number })[],
  threads?: (OnThread & States)[],
  stretches?: Stretch[],
  stuck?: (OnThread & Wait)[],
}
