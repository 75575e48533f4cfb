-- As walinspect_blocks.sql, for single records: $1 and $2 are arrays of their starts and ends, as text.
SELECT block.start_lsn, block.block_id, block.block_data_length, block.block_fpi_data
FROM ROWS FROM (pg_catalog.unnest($1::pg_lsn[]), pg_catalog.unnest($2::pg_lsn[])) AS record (start_lsn, end_lsn),
     {schema}.pg_get_wal_block_info(record.start_lsn, record.end_lsn, true) AS block
