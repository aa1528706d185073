-- One whole request, from all hosts. Put its id in place of TRACE_ID.
SELECT span_id, parent_id, host, service, kind, name, time_ns, duration_ns, arg_keys, arg_values
FROM traceprobe FINAL
WHERE trace_id = 'TRACE_ID'
ORDER BY time_ns
