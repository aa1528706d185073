-- The ten slowest requests, each by the span at its root.
SELECT trace_id, duration_ns / 1e6 AS ms, host, service, name, error
FROM traceprobe FINAL
WHERE span_id != '' AND parent_id = ''
ORDER BY duration_ns DESC
LIMIT 10
