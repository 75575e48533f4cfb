-- A vacuum of pages that were filled before a checkpoint. From 16 it freezes those that it images.
create table t (id bigint, note text);
-- each transaction
insert into t select i, repeat('n', i % 40) from generate_series(1, 20000) i;
delete from t where id % 50 = 0;
checkpoint;
vacuum t;
