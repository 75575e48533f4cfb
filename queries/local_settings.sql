-- These last for one transaction. work_mem keeps pg_walinspect's rows out of temporary files,
-- TimeZone fixes how it prints times, and the flush marker must not commit asynchronously.
-- Text in a SQL_ASCII database need not be UTF-8, and the server would refuse to send it as that.
SELECT pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true),
       pg_catalog.set_config('work_mem', '64MB', true),
       pg_catalog.set_config('TimeZone', 'UTC', true),
       pg_catalog.set_config('synchronous_commit', 'local', true),
       pg_catalog.set_config('lock_timeout', '2s', true),
       pg_catalog.set_config('jit', 'off', true),
       pg_catalog.set_config('client_encoding',
           CASE pg_catalog.getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END, true)
