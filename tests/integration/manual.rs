//! The README, the help and the schema say what the program does.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use crate::support::{Cluster, Run, isolated, newest, waltax};

const README: &str = include_str!("../../README.md");

/// The lines of the README's code blocks in one language.
fn code_lines(language: &str) -> impl Iterator<Item = &'static str> {
    let blocks = README.split("```").skip(1).step_by(2);
    blocks
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
        .flat_map(str::lines)
}

#[test]
fn the_readme_shows_real_output() {
    let command = code_lines("sh")
        .find_map(|line| line.strip_prefix("cargo run --no-default-features -- "))
        .unwrap();
    let output = waltax(command.split_whitespace().take_while(|word| *word != "#")).text();
    let mut printed = output.lines();
    let shown: Vec<_> = code_lines("text").filter(|line| line.trim() != "...").collect();
    assert!(shown.len() > 10);
    for line in shown {
        assert!(
            printed.any(|printed| printed == line),
            "not printed, or not in this order: {line}"
        );
    }
}

#[test]
fn the_readmes_commands_work() {
    let db = Cluster::builder(newest()).segment_mb(1).start();
    db.sql("create database shop");
    db.sql_in(
        "shop",
        "create table orders (id int primary key, status text); create table visits (page text)",
    );
    let archive = db
        .capture(|| db.sql_in("shop", "insert into orders select generate_series(1, 1000), 'new'"));

    let folder = tempfile::tempdir().unwrap();
    let make = folder.path().join("make");
    let psql = db.psql().get_program().to_string_lossy().into_owned();
    fs::write(
        &make,
        format!("#!/bin/sh\nexec '{psql}' -X -d shop -c \"insert into visits values ('/')\"\n"),
    )
    .unwrap();
    fs::set_permissions(&make, fs::Permissions::from_mode(0o755)).unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_waltax")).parent().unwrap();
    let path = format!("{}:{}:/usr/bin:/bin", folder.path().display(), binaries.display());

    let commands: Vec<_> = code_lines("sh").filter(|line| line.starts_with("waltax ")).collect();
    assert!(commands.len() >= 7, "{commands:?}");
    for command in commands {
        let command = command
            .replace("/archive", &archive.dir().to_string_lossy())
            .replace("--duration 10s", "--duration 1s");
        isolated("sh")
            .args(["-c", &command])
            .envs(db.env())
            .env("PATH", &path)
            .current_dir(&folder)
            .ok();
    }
    assert!(
        fs::read_to_string(folder.path().join("report.html")).unwrap().contains("public.orders")
    );
    assert_eq!(db.sql_in("shop", "select status from orders where id = 7"), "new");
}

#[test]
fn every_view_has_examples_completions_and_a_place_in_the_manual_page() {
    let help = waltax(["--help"]).text();
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let views: Vec<_> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|view| !["", "help"].contains(view))
        .collect();
    assert!(views.len() >= 12, "{views:?}");
    let (manual, completions) = (waltax(["man"]).text(), waltax(["completions", "bash"]).text());
    for view in views {
        assert!(
            waltax([view, "--help"]).text().contains(&format!("  waltax {view}")),
            "{view} has no example"
        );
        assert!(
            manual.contains(&format!("WALTAX {}", view.to_uppercase())),
            "{view} is not in the manual page"
        );
        assert!(completions.contains(&format!("waltax,{view})")), "{view} has no completions");
    }
}

#[test]
fn the_schema_in_the_docs_is_current_and_names_each_reports_fields() {
    let schema: Value = serde_json::from_str(include_str!("../../docs/schema.json")).unwrap();
    let current: Value = serde_json::from_str(&waltax(["schema"]).text()).unwrap();
    assert!(schema == current, "run: waltax schema > docs/schema.json");
    let names = |object: &Value| {
        let mut names: Vec<_> = object.as_object().unwrap().keys().cloned().collect();
        names.sort();
        names
    };
    for (view, definition) in
        [("analyze", "Diagnosis"), ("stats", "Stats"), ("whatif", "WhatIf"), ("replay", "Replay")]
    {
        assert_eq!(
            names(&waltax([view, "--demo"]).json()),
            names(&schema["$defs"][definition]["properties"]),
            "{view}"
        );
    }
}
