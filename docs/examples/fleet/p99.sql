-- The p99 of the spans that have an argument `route`, by host and route.
SELECT
    host,
    arg_values[indexOf(arg_keys, 'route')] AS route,
    count() AS requests,
    quantileExact(0.99)(duration_ns) / 1e6 AS p99_ms
FROM traceprobe FINAL
WHERE span_id != '' AND has(arg_keys, 'route')
GROUP BY host, route
ORDER BY host, route
