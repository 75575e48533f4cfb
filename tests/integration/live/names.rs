//! Relation names, against what the server says each file is.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use super::{ROUTES, around_psql, assert_refused, between, majors, prepare, server, via};
use crate::support::{Cluster, Run, Stats, give_to_server, newest, wait_until, waltax};

/// `database name` of a file in a report, or `None` if it has no name.
fn name_of(report: &Value, locator: &str) -> Option<String> {
    let rows = report["relations"].as_array().unwrap();
    let row = rows
        .iter()
        .find(|row| row["locator"] == locator)
        .unwrap_or_else(|| panic!("no WAL for {locator}"));
    Some(format!("{} {}", row["database"].as_str().unwrap_or("-"), row["name"].as_str()?))
}

fn notes(report: &Value) -> String {
    report["coverage"]["notes"].to_string()
}

fn locator_in(db: &Cluster, database: &str, relation: &str) -> String {
    let query = format!(
        "select concat_ws('/', coalesce(nullif(reltablespace, 0), dattablespace),
                          case when relisshared then 0 else d.oid end, pg_relation_filenode(c.oid))
         from pg_class c, pg_database d where c.oid = '{relation}'::regclass and datname = current_database()"
    );
    db.sql_in(database, &query)
}

#[test]
fn files_are_named_in_every_database_and_tablespace() {
    for major in majors() {
        let db = server(major);
        let space = db.dir().join("space");
        std::fs::create_dir(&space).unwrap();
        give_to_server(&space);
        // The clone's table has the same file number as `t`, and another name.
        db.sql(&format!("create tablespace space location '{}'", space.display()));
        db.sql_in("template1", "create database clone template postgres tablespace space");
        db.sql_in("clone", r#"alter table t rename to "In voices"; vacuum full pg_class"#);
        let wal = db.capture(|| {
            db.sql("insert into t values (1); create role ann");
            db.sql_in("clone", r#"insert into "In voices" values (1); create table moved tablespace pg_default as select 1"#);
        });
        let report = via("auto", "analyze", &db).args(between(wal.range.as_ref().unwrap())).json();
        for (database, relation, expected) in [
            ("postgres", "t", "postgres public.t"),
            ("postgres", "t_pkey", "postgres public.t_pkey"),
            ("clone", r#""In voices""#, r#"clone public."In voices""#),
            ("clone", "moved", "clone public.moved"),
            ("clone", "pg_class", "clone pg_catalog.pg_class"),
            ("postgres", "pg_authid", "- pg_catalog.pg_authid"),
        ] {
            assert_eq!(
                name_of(&report, &locator_in(&db, database, relation)).as_deref(),
                Some(expected),
                "{major}"
            );
        }

        // A role that cannot reach the clone gets no name there, rather than that of `t`.
        db.sql("alter role ann login; grant pg_read_server_files to ann; revoke connect on database clone from public");
        let report = via("auto", "analyze", &db)
            .args(["-U", "ann"])
            .args(between(wal.range.as_ref().unwrap()))
            .json();
        assert_eq!(name_of(&report, &locator_in(&db, "clone", r#""In voices""#)), None);
        assert!(notes(&report).contains("in database clone: the role ann lacks CONNECT"));
        // Where that database wrote nothing, it is not mentioned.
        let report = via("auto", "analyze", &db).args(["-U", "ann", "-c", "select 1"]).json();
        assert!(!notes(&report).contains("clone"), "{}", notes(&report));
    }
}

#[test]
fn indexes_toast_and_partitions_roll_up_to_their_table() {
    let db = server(newest());
    db.sql(
        "create table events (id int primary key, body text) partition by range (id);
         create table events_low partition of events for values from (0) to (100) partition by range (id);
         create table events_0 partition of events_low for values from (0) to (100);
         alter table events_0 alter body set storage external",
    );
    let catalog: Value = serde_json::from_str(&waltax(["catalog"]).on(&db).text()).unwrap();
    let toast = db.sql("select reltoastrelid::regclass from pg_class where relname = 'events_0'");
    for (relation, kind) in [
        ("events_0", "table"),
        ("events_0_pkey", "index"),
        (&toast, "toast"),
        (&format!("{toast}_index"), "toast_index"),
    ] {
        let entry = &catalog["relations"][db.locator(relation)];
        assert_eq!(
            (&entry["kind"], &entry["table"]),
            (&kind.into(), &"public.events".into()),
            "{relation}"
        );
    }
    let index = &catalog["relations"][db.locator("events_0_pkey")];
    assert_eq!(
        (&index["parent_index"], &index["enforces"]),
        (&"public.events_pkey".into(), &true.into())
    );
    let text =
        waltax(["stats", "--by=table", "-c", "insert into events values (1, repeat('x', 9000))"])
            .on(&db)
            .text();
    assert!(
        text.contains("public.events") && !text.contains("events_0") && !text.contains("pg_toast"),
        "{text}"
    );
}

#[test]
fn relations_keep_their_names_through_rewrites_and_drops() {
    let db = server(newest());
    for route in ROUTES {
        let tables = ["dropped", "rewritten", "truncated"];
        for table in tables {
            db.sql(&format!(
                "drop table if exists {table}; create table {table} (id int primary key)"
            ));
        }
        let before = tables.map(|table| db.locator(table));
        let sql = [
            "insert into dropped values (1); insert into rewritten values (1); insert into truncated values (1)",
            "drop table dropped",
            "vacuum full rewritten",
            "truncate truncated; insert into truncated values (2)",
        ];
        let from = db.lsn();
        let report = via(route, "analyze", &db).args(sql.iter().flat_map(|sql| ["-c", sql])).json();
        let after = ["rewritten", "truncated"].map(|table| (db.locator(table), table));
        for (locator, table) in before.clone().into_iter().zip(tables).chain(after) {
            assert_eq!(
                name_of(&report, &locator),
                Some(format!("postgres public.{table}")),
                "{route}"
            );
        }

        // Nobody watched this window. The WAL itself says whose files they were, if the table still exists.
        let index = db.locator("truncated_pkey");
        db.sql("truncate truncated; insert into truncated values (3); truncate truncated");
        let report = via(route, "analyze", &db).arg(format!("--from={from}")).json();
        let names = before.map(|locator| name_of(&report, &locator));
        assert_eq!(
            names,
            [
                None,
                Some("postgres public.rewritten".into()),
                Some("postgres public.truncated".into())
            ],
            "{route}"
        );
        assert_eq!(
            name_of(&report, &index).as_deref(),
            Some("postgres public.truncated_pkey"),
            "{route}"
        );
    }
}

#[test]
fn a_database_that_a_command_creates_and_drops_is_named() {
    let db = server(newest());
    let steps = [
        "create database scratch",
        "\\connect scratch",
        "create table fleeting as select 1",
        "select from pg_sleep(2)",
        "\\connect postgres",
        "drop database scratch",
    ];
    let report = around_psql(via("auto", "analyze", &db), &db, &steps);
    let rows = report["relations"].as_array().unwrap();
    assert!(
        rows.iter().any(|row| row["database"] == "scratch" && row["name"] == "public.fleeting")
    );
    assert_eq!(report["server"]["created_databases"].as_array().unwrap().len(), 1);
}

#[test]
fn a_copy_of_a_template_is_named_however_briefly_it_lived() {
    let db = server(newest());
    db.sql(
        "create database fixture; create role ann login in role pg_read_server_files;
         grant execute on function pg_read_binary_file(text, bigint, bigint) to ann",
    );
    db.sql_in("fixture", "create table visits (id int)");
    let file = db.sql_in("fixture", "select pg_relation_filenode('visits')");
    let cases = ROUTES.iter().flat_map(|route| [(route, "wal_log"), (route, "file_copy")]);
    for (oid, (route, strategy)) in (90_000..).zip(cases) {
        // The limit keeps ann's snapshots out, as if it had come and gone between two.
        let options = format!("oid {oid} strategy {strategy} connection limit 0");
        let steps = [
            &format!("create database brief template fixture {options}"),
            "\\connect brief",
            "insert into visits values (1); create table unseen as select 1",
            "\\connect postgres",
            "drop database brief",
        ];
        let from = db.lsn();
        let report = around_psql(via(route, "analyze", &db).args(["-U", "ann"]), &db, &steps);
        let name = name_of(&report, &format!("1663/{oid}/{file}")).unwrap();
        assert!(name.ends_with(" public.visits"), "{route} {strategy}: {name}");

        // Nobody watched this window.
        let report = via(route, "analyze", &db).arg(format!("--from={from}")).json();
        let cause = format!("Names are missing in database {oid}: it was not there");
        assert!(notes(&report).contains(&cause), "{}", notes(&report));
    }
}

#[test]
fn text_that_is_not_utf8_costs_no_other_name() {
    let db = prepare(Cluster::builder(newest()).set("max_prepared_transactions", "1"));
    db.sql("create database legacy encoding 'SQL_ASCII' template template0");
    let from = db.lsn();
    // \351 is é in Latin-1.
    let script = r#"create table plain as select 1;
        select format(E'create table "caf\351" as select 1'), format(E'create database "th\351"'),
               'begin', format(E'prepare transaction \'\351\''), format(E'commit prepared \'\351\'') \gexec"#;
    db.psql().args(["-d", "legacy"]).env("PGCLIENTENCODING", "SQL_ASCII").ok_with(script);
    for route in ROUTES {
        let report = via(route, "analyze", &db).arg(format!("--from={from}")).json();
        let rows = report["relations"].as_array().unwrap();
        for name in ["public.plain", "public.\"caf\u{fffd}\""] {
            let is_it = |row: &Value| row["database"] == "legacy" && row["name"] == name;
            assert!(rows.iter().any(is_it), "{route}: no {name}");
        }
        assert_eq!(Stats::of(&report).get("Transaction/PREPARE").records, 1, "{route}");
    }
}

#[test]
fn the_demo_names_every_file() {
    let report = waltax(["analyze", "--demo"]).json();
    let rows = report["relations"].as_array().unwrap();
    assert!(rows.iter().all(|row| row["locator"].is_null() == row["name"].is_null()));
    // The catalogs' numbers are the same in every version.
    let db = server(newest());
    let catalogs = rows.iter().filter_map(|row| row["locator"].as_str().zip(row["name"].as_str()));
    for (locator, name) in catalogs.filter(|(_, name)| !name.starts_with("public.")) {
        assert_eq!(db.locator(name).rsplit('/').next(), locator.rsplit('/').next(), "{name}");
    }
}

#[test]
fn names_are_read_while_ddl_holds_its_lock() {
    let db = server(newest());
    let locator = db.locator("t");
    let mut ddl = db.psql().stdin(Stdio::piped()).spawn().unwrap();
    writeln!(
        ddl.stdin.as_ref().unwrap(),
        "begin; alter table t rename to uncommitted; truncate uncommitted;"
    )
    .unwrap();
    wait_until("the lock is held", || {
        db.number("select count(*) from pg_stat_activity where state = 'idle in transaction' and query like 'trunc%'") == 1
    });
    let catalog: Value = serde_json::from_str(&waltax(["catalog"]).on(&db).text()).unwrap();
    assert_eq!(catalog["relations"][locator]["name"], "public.t");
    drop(ddl.stdin.take());
    ddl.wait().unwrap();
}

#[test]
fn wal_in_files_takes_names_only_from_its_own_cluster() {
    let db = server(newest());
    let wal = db.capture(|| db.sql("insert into t values (1)"));
    let saved = db.dir().join("names.json");
    let offline = || waltax(["analyze"]).args(wal.args());
    let from_server = |db: &Cluster| offline().on(db).args(["-d", "postgres"]);
    waltax(["catalog", "-o"]).arg(&saved).on(&db).text();
    for report in [from_server(&db).json(), offline().arg("--catalog").arg(&saved).json()] {
        assert_eq!(name_of(&report, &db.locator("t")).as_deref(), Some("postgres public.t"));
    }
    // Variables alone do not ask for names.
    assert_eq!(name_of(&offline().on(&db).json(), &db.locator("t")), None);

    // As Windows editors save it.
    let text = std::fs::read_to_string(&saved).unwrap();
    std::fs::write(&saved, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert!(name_of(&offline().arg("--catalog").arg(&saved).json(), &db.locator("t")).is_some());
    std::fs::write(&saved, text.replace("\"format_version\": 1", "\"format_version\": 2")).unwrap();
    assert_refused(&offline().arg("--catalog").arg(&saved).run(), "format_version 2");

    let stranger = Cluster::builder(newest()).own_identity().start();
    assert_refused(&from_server(&stranger).run(), "system identifier");
    waltax(["catalog", "-o"]).arg(&saved).on(&stranger).text();
    assert_refused(&offline().arg("--catalog").arg(&saved).run(), "system identifier");
}
