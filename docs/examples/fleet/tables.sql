-- Run this on every server of the cluster `traces`.

-- A batch that is sent again brings the same rows. They have the same key, so FINAL counts them
-- once, and a merge removes the copies.
CREATE TABLE traceprobe_local
(
    time_ns UInt64,
    duration_ns UInt64,
    kind String,
    category String,
    name String,
    host String,
    service String,
    cgroup String,
    container_id String,
    pid Int32,
    tid Int32,
    thread String,
    trace_id String,
    span_id String,
    parent_id String,
    error UInt8,
    unfinished UInt8,
    arg_keys Array(String),
    arg_values Array(String)
)
ENGINE = ReplacingMergeTree
PARTITION BY toDate(toDateTime(intDiv(time_ns, 1000000000)))
ORDER BY (service, category, name, time_ns, host, pid, tid, kind, span_id);

-- A row's shard follows from the row, so its copies meet there. A request's rows share one.
CREATE TABLE traceprobe AS traceprobe_local
ENGINE = Distributed(traces, default, traceprobe_local, cityHash64(trace_id, if(trace_id = '', time_ns, 0)));
