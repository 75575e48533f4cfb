-- Sixty tables, whose rows range from incompressible to one repeated letter.
do $$ begin for i in 0..59 loop
    execute format('create table t%s (id int primary key, n int, note text) with (fillfactor = 80)', i);
    execute format('insert into t%s select k, 0, rpad(left(md5(k::text) || md5((-k)::text), %s), 64, ''x'')
                    from generate_series(1, 2000) k', i, i);
end loop; end $$;
-- each transaction
\set tenant random(0, 59)
\set id random(1, 2000)
update t:tenant set n = n + 1 where id = :id;
