-- Every relation file of this database, and the shared ones. It reads only catalogs and opens no
-- relation, so it neither waits for DDL nor delays it. A mapped catalog has relfilenode 0.
SELECT CASE c.reltablespace WHEN 0 THEN d.dattablespace ELSE c.reltablespace END AS tablespace,
       CASE WHEN c.relisshared THEN 0::oid ELSE d.oid END AS database,
       CASE c.relfilenode WHEN 0 THEN pg_relation_filenode(c.oid) ELSE c.relfilenode END AS file,
       c.oid,
       format('%I.%I', n.nspname, c.relname) AS name,
       c.relkind::text AS kind,
       c.reltoastrelid AS toast,
       coalesce(i.indrelid, 0) AS indexed,
       coalesce(CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid END, 0) AS root,
       coalesce(i.indisunique OR i.indisexclusion, false) AS enforces,
       coalesce(c.oid >= 16384 AND NOT (i.indisunique OR i.indisexclusion)
                AND pg_stat_get_numscans(c.oid) = 0, false) AS never_scanned,
       CASE WHEN c.oid >= 16384 AND c.relfilenode NOT IN (0, c.oid) AND age(c.xmin) >= 0
            THEN c.xmin::text::bigint END AS rewritten_by
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_database d ON d.datname = current_database()
LEFT JOIN pg_index i ON i.indexrelid = c.oid
WHERE c.relkind IN ('r', 'i', 't', 'S', 'm', 'p', 'I') AND c.relpersistence <> 't'
