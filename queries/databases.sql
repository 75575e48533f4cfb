-- A connection limit of -2 marks a database whose DROP was interrupted.
SELECT oid, datname::text AS name,
       datallowconn AND datconnlimit <> -2 AS is_open,
       has_database_privilege(oid, 'CONNECT') IS TRUE AS may_connect
FROM pg_database
