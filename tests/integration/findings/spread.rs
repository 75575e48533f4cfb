//! Waste that lies in many relations: partitions, tenants' tables, or all that a setting helps.

use waltax::report::Finding;

use super::{
    assert_silent, assert_within_a_fifth, cluster, each_committed, finding, named, unnamed,
};
use crate::support::{Cluster, Run, Wal, newest, waltax};

/// So many that none holds the 5% that a finding needs.
const MANY: u64 = 40;

/// `statement` for each of `MANY` numbers, which `{}` stands for.
fn for_each(statement: &str) -> String {
    (0..MANY).map(|number| statement.replace("{}", &number.to_string()) + ";\n").collect()
}

/// Runs the workload as it is and after the SQL that the text report prints, and compares the two.
fn fix_as_printed(db: &Cluster, rule: &str, setup: &str, workload: &str) -> Finding {
    let run = |fix: &str| {
        db.sql(&format!("drop schema public cascade; create schema public; {setup}; {fix}"));
        db.capture(|| db.sql(workload))
    };
    let wal = run("");
    let found = finding(&named(db, &wal), rule).clone();
    let page = waltax(["analyze", "--full", "--catalog"])
        .arg(db.dir().join("names.json"))
        .args(wal.args())
        .text();
    assert!(page.contains(&found.sql[0]), "{} is not in {page}", found.sql[0]);
    let fixed = run(&found.sql.join("\n"));
    assert_silent(&named(db, &fixed), rule);
    let bytes = |wal: &Wal| wal.stats().total().bytes as i64;
    assert_within_a_fifth(rule, found.saving.bytes.estimate, bytes(&wal) - bytes(&fixed));
    found
}

#[test]
fn the_sql_for_a_partitioned_table_reaches_every_partition() {
    let db = cluster(newest()).set("wal_level", "logical").set("full_page_writes", "off").start();
    let partitions = for_each(
        "create table \"Part\\\n{}\" partition of t for values with (modulus 40, remainder {})",
    );
    let table = format!(
        "create table t (id int primary key, n int, code text, url text) partition by hash (id);
         {partitions}"
    );
    let rows = "insert into t select i, 0, repeat(md5(i::text), 3), md5(i::text)
                from generate_series(1, 8000) i";

    // The dearest index is that of a constraint, which the server would refuse to drop.
    let indexed =
        format!("{table} alter table t add unique (code, id); create index \"By URL\" on t (url)");
    let found = fix_as_printed(&db, "index-overhead", &indexed, rows);
    assert_eq!(found.sql, [r#"DROP INDEX public."By URL";"#]);
    assert_eq!((found.other_relations, found.evidence.len()), (MANY - 1, 3));

    let full = for_each("alter table \"Part\\\n{}\" replica identity full");
    let found = fix_as_printed(
        &db,
        "replica-identity-full",
        &format!("{table} {full} {rows}"),
        "delete from t",
    );
    assert_eq!(found.sql.len() as u64, MANY);
}

#[test]
fn the_tables_of_tenants_are_judged_together() {
    let db = cluster(newest()).set("full_page_writes", "off").start();
    let setup = for_each(
        "create table stock_{} (id int primary key, n int, note text);
         insert into stock_{} select i, 0, repeat('x', 128) from generate_series(1, 900) i",
    );
    let found = fix_as_printed(
        &db,
        "non-hot-updates",
        &setup,
        &for_each("update stock_{} set n = 1 where id % 10 = 0"),
    );
    assert_eq!(found.other_relations, MANY - 1);
    assert!(found.spread.as_ref().unwrap().ends_with("2.5%, 37 more 92.5%."), "{found:?}");
}

#[test]
fn unrelated_tables_are_pooled_only_for_what_is_waste_anywhere() {
    let db = cluster(newest()).start();
    // Letters for digits, so that no two names are alike.
    let unrelated = "translate('t' || i % 40, '0123456789', 'abcdefghij')";
    let tenant = "'tenant_' || i % 40 || '_events'";
    let on = |name: &str, count, statement: &str| {
        each_committed(count, &format!("execute format('{statement}', {name})"))
    };
    for name in [unrelated, tenant] {
        db.sql(&on(name, 40, "create table %I as select 1 as id"));
    }
    let insert = "insert into %I values (2)";
    let ordinary = db.capture(|| db.sql(&on(unrelated, 1200, insert)));
    assert_silent(&named(&db, &ordinary), "single-row-commits");
    let ingestion = db.capture(|| db.sql(&on(tenant, 1200, insert)));
    assert_eq!(finding(&named(&db, &ingestion), "single-row-commits").saving.commits, 1200 - 12);

    let locks =
        db.capture(|| db.sql(&on(unrelated, 1200, "select from %I where id = 1 for update")));
    for report in [named(&db, &locks), unnamed(&locks)] {
        let found = finding(&report, "lock-only-commits");
        assert_eq!((found.saving.commits, found.other_relations), (1200, MANY - 1));
    }
}

#[test]
fn a_setting_names_the_relations_that_it_helps() {
    let db = cluster(newest()).start();
    for (name, rows) in [("large", 18000), ("small", 6000)] {
        db.sql(&format!(
            "create table {name} as select i, repeat('x', 100) from generate_series(1, {rows}) i;
             vacuum freeze {name}"
        ));
    }
    db.sql("checkpoint");
    let wal = db.capture(|| {
        db.sql("delete from large where i % 20 = 0; delete from small where i % 20 = 0")
    });
    let page = waltax(["analyze"]).args(wal.args()).on(&db).args(["-d", "postgres"]).0.ok();
    let page = page.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(page.contains("uncompressed-images on public.large and "), "{page}");
    let share = |name: &str| {
        let rest = page.split_once("By relation:").unwrap().1.split_once(name).unwrap().1;
        rest.split_once('%').unwrap().0.trim().parse::<f64>().unwrap()
    };
    assert!((2.8..3.2).contains(&(share("public.large") / share("public.small"))), "{page}");
}

/// Few images of each table are sampled, so the range is wide, and yet all of it is a saving.
#[test]
fn images_in_many_tables_are_worth_compressing() {
    let db = cluster(newest()).start();
    db.sql(&for_each(
        "create table t{} as select i, md5(i::text) from generate_series(1, 3000) i; vacuum freeze t{}",
    ));
    db.sql("checkpoint");
    let wal = db.capture(|| db.sql(&for_each("delete from t{} where i % 100 = 0")));
    assert!(finding(&unnamed(&wal), "uncompressed-images").other_relations >= MANY - 1);
}
