//! The examples of docs/gate.md.

use super::project::{Folder, ORDERS, expect, inserts};
use crate::support::{Postgres, Run, isolated, newest};

/// The fenced blocks of one language.
fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = include_str!("../../../docs/gate.md").split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_github_recipe_passes_actionlint() {
    isolated("actionlint").arg("-").ok_with(blocks("yaml")[0]);
}

#[test]
fn the_recipes_commands_work_with_the_example_file() {
    let folder = Folder::new();
    folder.write("waltax.toml", blocks("toml")[0]);
    folder.write("db/schema.sql", ORDERS);
    folder.write("db/import.sql", format!("begin; {} commit;", inserts(1000)));
    folder.write(
        "db/checkout.pgbench",
        "\\set id random(1, 1000000000)\ninsert into orders values (:id, 'new');",
    );
    let path =
        format!("{}:{}", Postgres::from(newest()).bin.display(), std::env::var("PATH").unwrap());
    expect(folder.waltax("check --ephemeral --update").env("PATH", &path), 0, &[]);
    for recipe in blocks("yaml") {
        let (_, line) = recipe.lines().find_map(|line| line.split_once("waltax check")).unwrap();
        let line = format!("check{}", line.replace("$GITHUB_STEP_SUMMARY", "summary.md"));
        expect(folder.waltax(&line).env("PATH", &path), 0, &["PASS: checkout", "PASS: import"]);
    }
    assert!(folder.read("summary.md").contains("PASS: checkout"));
    assert!(folder.read("wal.xml").contains("waltax.import"));
}
