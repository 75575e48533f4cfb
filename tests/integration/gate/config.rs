//! waltax.toml.

use super::project::{Folder, ORDERS, Project, Route, expect, inserts};

const CONFIG: &str = r#"
setup_sql = "schema.sql"

[budgets]
own_records = "+10%"

[workloads.checkout]
sql = "checkout.sql"

[workloads.checkout.budgets.tables]
public.orders = "+5%"

[workloads.import]
setup = """
psql -Xqf checkout.sql
true"""
command = "psql -Xqc 'delete from orders'"
baseline = "baselines/import.json"
operations = 50

[workloads.browse]
command = "psql -Xc 'table orders' # reads only"
baseline = false
budgets.own_bytes = 0
"#;

#[test]
fn named_workloads_run_with_their_own_set_up_and_budgets() {
    let project = Project::new("");
    let folder = &project.folder;
    folder.write("ci/waltax.toml", format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")));
    folder.write("ci/schema.sql", format!("drop table if exists orders; {ORDERS}"));
    folder.write("ci/checkout.sql", inserts(50));
    let check = |options: &str| project.live(&format!("check --config ci/waltax.toml {options}"));

    expect(check("--update"), 0, &[]);
    assert_eq!(folder.json("ci/checkout.wal.json")["transactions"], 50);
    let import = folder.json("ci/baselines/import.json");
    assert_eq!(
        [&import["transactions"], &import["own_records"], &import["operations"]],
        [1, 51, 50]
    );
    expect(
        check(""),
        0,
        &["PASS: browse", "PASS: checkout: within 4 budgets", "PASS: import", "budget +10%"],
    );

    folder.write(
        "ci/schema.sql",
        format!("drop table if exists orders; {ORDERS} create index on orders (note)"),
    );
    expect(check(""), 1, &["FAIL: checkout", "PASS: import", "new index public.orders_note_idx"]);
    expect(check("--workload import"), 0, &[]);

    // WAL from elsewhere is judged by a workload's terms, and nothing is run.
    project.db.sql("truncate orders");
    let artifact = project.record_sql(&inserts(50));
    let offline = |options: &str| {
        project.check(&artifact, Route::Offline, &format!("--config ci/waltax.toml {options}"))
    };
    expect(offline(""), 2, &["--workload", "browse, checkout, import"]);
    expect(offline("--workload checkout"), 1, &["own bytes of public.orders"]);
    expect(offline("--workload chekout"), 2, &["did you mean \"checkout\""]);
}

#[test]
fn the_files_budgets_hold_beside_a_baseline_flag() {
    let project = Project::new(r#"create table "Log" (n int)"#);
    let check = |rows: u32, options: &str| {
        let insert = format!(r#"insert into "Log" select generate_series(1, {rows})"#);
        project.live(&format!("check --baseline wal.json {options} -c '{insert}'"))
    };
    expect(check(100, "--update"), 0, &[]);
    // A row is a record of 59 bytes. TOML reads +1 as a number, which must stay a margin.
    project.folder.write("waltax.toml", "[budgets]\nown_records = +1\ntables.Log = +58");
    expect(check(100, ""), 0, &["within 4 budgets"]);
    expect(check(101, ""), 1, &["over 1 of 4", "Over: own bytes of Log"]);
    project.folder.write("waltax.toml", "workloads.other.budgets.own_bytes = 0");
    expect(check(101, ""), 0, &["waltax.toml is not used"]);
}

#[test]
fn a_mistake_in_the_file_is_named() {
    let folder = Folder::new();
    for (text, phrases) in [
        ("[workloads.a]\ncomand = 'x'", &["workloads.a.comand", "did you mean \"command\""][..]),
        ("[workload.a]\ncommand = 'x'", &["did you mean \"workloads\""]),
        ("[budgets]\nown_byte = '+2%'", &["budgets.own_byte", "did you mean \"own_bytes\""]),
        ("[budgets]\nown_bytes = '2,5%'", &["budgets.own_bytes", "not a limit"]),
        (
            "[workloads.a]\noperations = 0",
            &["workloads.a.operations must be a whole number above 0"],
        ),
        ("[workloads.a]\nsql = 'a.sql'\ncommand = 'x'", &["both sql and command"]),
        ("[[workloads]]\nname = 'a'", &["workloads must be a section"]),
        ("ignore = ['hint-image']", &["did you mean \"hint-images\""]),
        ("command = 'make test'", &["command belongs under [workloads.NAME]"]),
        ("[workloads.a]\nown_bytes = '+2%'", &["belongs under [workloads.a.budgets]"]),
        ("[budgets]\norders = '+2%'", &["[budgets.tables]"]),
        ("[workloads]\na.baseline = 'x'\nb.baseline = 'x'", &["a and b have the same baseline"]),
        ("format_version = 2", &["format_version 1"]),
        ("\nsetup = PGPASSWORD=hunter2 make", &["waltax.toml: line 2"]),
        (&"#".repeat(2 << 20), &["larger than 1MB"]),
    ] {
        folder.write("waltax.toml", text);
        let outcome = expect(folder.waltax("check --demo"), 2, phrases);
        assert!(!outcome.stderr.contains("hunter2"));
    }
}
