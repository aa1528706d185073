-- The p99 by host and route, from the files *.rows in this folder: duckdb < duckdb.sql
SELECT
    host,
    arg_values[list_position(arg_keys, 'route')] AS route,
    count(*) AS requests,
    quantile_disc(duration_ns, 0.99) / 1e6 AS p99_ms
FROM read_ndjson('*.rows', columns = {
    host: 'VARCHAR', span_id: 'VARCHAR', duration_ns: 'UBIGINT',
    arg_keys: 'VARCHAR[]', arg_values: 'VARCHAR[]'
})
WHERE span_id != '' AND list_contains(arg_keys, 'route')
GROUP BY host, route
ORDER BY host, route;
