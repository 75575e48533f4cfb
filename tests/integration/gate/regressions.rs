//! Each common regression fails, and is named first, from files and through pg_walinspect.

use super::project::{Project, ROUTES, each, expect};
use crate::support::{Cluster, installed};

const SCHEMA: &str = "
    drop table if exists orders, customers;
    create table customers (id int primary key, seen int) with (fillfactor = 50);
    insert into customers select n, 0 from generate_series(1, 200) n;
    create table orders (id int primary key, customer int, status text, note text);";

const INSERT: &str = "insert into orders values ({}, {}, 'new', repeat('n', 90))";
const UPDATE: &str = "update customers set seen = {} where id = {}";

struct Case {
    /// Applied to the schema before the second run.
    change: &'static str,
    before: String,
    after: String,
    options: &'static str,
    /// The start of one of the two largest causes, and a part of it.
    cause: (&'static str, &'static str),
    budget: &'static str,
}

fn cases() -> Vec<Case> {
    let schema_change = |change, transaction, cause| Case {
        change,
        before: each(200, transaction),
        after: each(200, transaction),
        options: "",
        cause,
        budget: "own_bytes",
    };
    let upsert = "insert into customers as c values ({}, 0) on conflict (id) do";
    vec![
        // A leaf entry for a three-letter key is a record of 64 bytes.
        schema_change(
            "create index orders_status_idx on orders (status)",
            INSERT,
            ("new index public.orders_status_idx: +64.", ""),
        ),
        // Eight bytes on top of 59 + 103 for the row, 64 for its key and 34 for the commit: 3%.
        schema_change(
            "alter table orders add column code text default 'seven!!'",
            INSERT,
            (
                "table public.orders: +8.0 B per transaction",
                "Heap/INSERT records went from 158 B to 166 B each",
            ),
        ),
        schema_change(
            "alter table orders add foreign key (customer) references customers",
            INSERT,
            ("table public.customers: +54.0 B per transaction", "foreign key"),
        ),
        schema_change(
            "create index customers_seen_idx on customers (seen)",
            UPDATE,
            ("index public.customers_pkey: +", "no longer HOT"),
        ),
        Case {
            change: "",
            before: each(200, &format!("{INSERT}; {upsert} nothing")),
            after: each(200, &format!("{INSERT}; {upsert} update set seen = 0 where c.seen <> 0")),
            options: "",
            cause: ("table public.customers: +27.0 B per transaction", "no-op upsert"),
            budget: "lock_only_share",
        },
        Case {
            change: "",
            before: format!("begin; {} commit;", each(200, INSERT)),
            after: each(200, INSERT),
            options: "--operations 200",
            cause: (
                "commits and other records of no relation: +33.8 B per operation",
                "COMMIT records went from 0.005 to 1 per",
            ),
            budget: "own_records",
        },
    ]
}

#[test]
fn each_regression_fails_and_is_named() {
    for major in installed([15, 18]) {
        let project = Project::on(Cluster::builder(major), "");
        for case in cases() {
            let run = |change, script| {
                project.db.sql(&format!("{SCHEMA} {change};"));
                project.record_sql(script)
            };
            let (before, after) = (run("", &case.before), run(case.change, &case.after));
            for route in ROUTES {
                let options = format!("--baseline {route:?}.json {}", case.options);
                // Names from the server are those of now, so the baseline is taken from the files.
                expect(project.check(&before, ROUTES[0], &options).arg("--update"), 0, &[]);
                let report =
                    expect(project.check(&after, route, &options).arg("--format=json"), 1, &[])
                        .json();
                let checked = &report["workloads"][0];
                let is_cause = |change: &serde_json::Value| {
                    let message = change["message"].as_str().unwrap();
                    message.starts_with(case.cause.0) && message.contains(case.cause.1)
                };
                let changes = checked["comparison"]["relations"].as_array().unwrap();
                assert!(
                    changes.iter().take(2).any(is_cause),
                    "{major} {route:?} {:?}: {changes:#?}",
                    case.cause
                );
                let budgets = checked["budgets"].as_array().unwrap();
                assert!(
                    budgets.iter().any(
                        |judged| judged["budget"] == case.budget && judged["verdict"] == "fail"
                    )
                );
            }
        }
    }
}

#[test]
fn lost_hot_updates_of_a_partition_explain_its_old_index() {
    let project = Project::new(
        "create table t (id int primary key, seen int) partition by range (id);
         create table part partition of t default with (fillfactor = 40);
         insert into t select generate_series(1, 50), 0",
    );
    let check = |options: &str, value: u32| {
        project
            .live(&format!("check --baseline wal.json {options} -c 'update t set seen = {value}'"))
    };
    expect(check("--update", 1), 0, &[]);
    project.db.sql("create index on t (seen)");
    expect(
        check("", 2),
        1,
        &["new index public.part_seen_idx", "updates of public.t are no longer HOT"],
    );
}

#[test]
fn smaller_transactions_are_no_gain_and_less_wal_is_one() {
    let project = Project::new(SCHEMA);
    let run = |script: &str| {
        project.db.sql("truncate orders");
        project.record_sql(script)
    };
    let check = |run, options| project.check(run, ROUTES[0], options).arg("--baseline=wal.json");
    let (batched, split) =
        (run(&format!("begin; {} commit", each(100, INSERT))), run(&each(100, INSERT)));
    expect(check(&batched, "--update"), 0, &[]);
    let outcome =
        expect(check(&split, ""), 0, &["no gain", "100 of them instead of 1", "--operations"]);
    assert!(!outcome.stdout.contains("--update"), "{}", outcome.stdout);

    expect(check(&split, "--update"), 0, &[]);
    project.db.sql("alter table orders drop constraint orders_pkey");
    let lighter = run(&each(100, INSERT));
    expect(
        check(&lighter, ""),
        0,
        &["dropped index public.orders_pkey: -64.", "--update to keep the gain"],
    );
}
