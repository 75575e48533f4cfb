//! Connection settings, with psql as the reference.

use std::fs;
use std::net::Ipv6Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tokio::net::TcpSocket;

use super::assert_refused;
use crate::support::{Cluster, Run, newest, waltax};

const PASSWORD: &str = r"hush:cr\et '@/";

/// Runs psql and waltax with the same arguments and variables, and returns whether both got in.
#[track_caller]
pub fn connects(db: &Cluster, home: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> bool {
    let mut psql = db.postgres.command("psql");
    psql.args(["-XAtw", "-c", "select 1"]);
    let [theirs, ours] = [psql, waltax(["catalog", "-w"]).0].map(|mut command| {
        command.args(arguments).env("HOME", home).envs(variables.iter().copied()).feed("")
    });
    let case =
        format!("{arguments:?} {variables:?}\npsql: {}\nwaltax: {}", theirs.stderr, ours.stderr);
    assert_eq!(ours.code, Some(if theirs.code == Some(0) { 0 } else { 2 }), "{case}");
    assert!(!ours.stderr.contains("hush") && !ours.stdout.contains("hush:"), "{case}");
    ours.code == Some(0)
}

pub fn write_private(path: PathBuf, text: &str) -> String {
    fs::write(&path, text).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    path.display().to_string()
}

/// Only `ann` can connect over TCP, only to `shop`, and only with her password.
fn guarded() -> Cluster {
    let db = Cluster::builder(newest()).tcp().create();
    let rules = "local all postgres trust\nlocal shop ann scram-sha-256\nhost shop ann 127.0.0.1/32 scram-sha-256\n";
    db.write_file("pg_hba.conf", rules);
    db.start_server();
    db.sql(&format!("create role ann login password $${PASSWORD}$$; create database shop"));
    db
}

#[test]
fn strings_flags_and_variables_rank_as_in_psql() {
    let db = guarded();
    let (port, socket) = (db.port.to_string(), db.dir().to_str().unwrap());
    let right = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &port),
        ("PGUSER", "ann"),
        ("PGDATABASE", "shop"),
        ("PGPASSWORD", PASSWORD),
    ];
    let wrong = [
        right[0],
        right[1],
        ("PGUSER", "nobody"),
        ("PGDATABASE", "none"),
        ("PGPASSWORD", "hushwrong"),
    ];
    let case = |arguments: &[&str], variables: &[(&str, &str)]| {
        connects(&db, db.dir(), arguments, variables)
    };
    let encoded = "hush%3Acr%5Cet%20%27%40%2F";

    assert!(case(&[], &right));
    assert!(!case(&[], &right[..4]));
    assert!(!case(&["-U", "ann", "-d", "shop"], &wrong));
    assert!(!case(&["-d", "postgres"], &right));
    assert!(case(&["-h", socket, "-p", &port, "-U", "postgres", "-d", "postgres"], &wrong));
    assert!(case(
        &["-U", "nobody", "-d", r"user = ann dbname=shop password='hush:cr\\et \'@/'"],
        &wrong
    ));
    assert!(case(&["-d", &format!("postgresql://ann:{encoded}@127.0.0.1:{port}/shop")], &wrong));
    assert!(case(
        &["-d", &format!("postgres:///shop?host={socket}&user=ann&password={encoded}")],
        &wrong
    ));
    assert!(case(&["-d", "host=name.invalid hostaddr=127.0.0.1"], &right));
    // The first host has no socket.
    assert!(case(
        &["-d", &format!("host={socket}/data,127.0.0.1 target_session_attrs=primary")],
        &right
    ));
    // Only the socket lets this user in, and a host that refuses ends the search.
    assert!(case(&["-d", &format!("host={socket},127.0.0.1 user=postgres")], &right));
    assert!(!case(&["-d", &format!("host=127.0.0.1,{socket} user=postgres")], &right));
    assert!(case(&["-d", "target_session_attrs=prefer-standby"], &right));
    assert!(!case(&["-d", "target_session_attrs=standby"], &right));
    assert!(!case(&["-d", "options='-c work_mem=lots'"], &right));
    // This server has no TLS.
    assert!(!case(&[], &[&right[..], &[("PGREQUIRESSL", "1")]].concat()));
    let knows_protocols = db.postgres.major >= 18;
    assert!(!knows_protocols || case(&["-d", "max_protocol_version=latest"], &right));
    let absent = waltax(["catalog", "-h", &format!("{socket}/data")]).on(&db).run();
    assert_refused(&absent, "no server is running there");
    for broken in [
        "password=hush hush",
        "password='hush",
        "hushword=hush",
        "port=hush",
        "sslmode=hush",
        "postgres://ann:hush/hush@127.0.0.1/shop",
    ] {
        let outcome = waltax(["catalog", "-d", broken]).on(&db).run();
        assert!(outcome.code == Some(2) && !outcome.stderr.contains("hush"), "{outcome:#?}");
    }
    for view in ["analyze", "catalog"] {
        let outcome =
            waltax([view, &format!("postgres://ann:hush@127.0.0.1:{port}/shop")]).on(&db).run();
        assert!(
            outcome.stderr.contains("put -d before") && !outcome.stderr.contains("hush"),
            "{outcome:#?}"
        );
    }
}

#[test]
fn a_refusal_is_not_hidden_by_another_address_of_the_same_name() {
    let db = guarded();
    // Where localhost is also ::1, this keeps the port there closed.
    let closed = TcpSocket::new_v6().ok();
    let _ = closed.as_ref().map(|socket| socket.bind((Ipv6Addr::LOCALHOST, db.port).into()));
    let command =
        || waltax(["catalog", "-w", "-h", "localhost", "-U", "ann", "-d", "shop"]).on(&db);
    assert_refused(&command().run(), "the server asks for a password");
    assert_refused(&command().env("PGPASSWORD", "wrong").run(), "authentication failed");
    command().env("PGPASSWORD", PASSWORD).text();
}

#[test]
fn password_and_service_files_read_as_in_psql() {
    let db = guarded();
    let (port, home) = (db.port.to_string(), db.dir());
    let server =
        [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "ann"), ("PGDATABASE", "shop")];
    let escaped = r"hush\:cr\\et '@/";
    for (lines, expected) in [
        (format!("127.0.0.1:{port}:shop:ann:{escaped}\n"), true),
        (
            format!(
                "# note\n\nother:*:*:*:hushno\n*:*:*:bob:hushno\n*:*:*:*:{escaped}:ignored\r\n"
            ),
            true,
        ),
        (format!("*:*:*:*:hushfirst\n*:*:*:*:{escaped}\n"), false),
        (format!("\\*:*:*:*:{escaped}\n"), false),
        (format!("*:*:SHOP:*:{escaped}\n"), false),
        (format!("*:*:*:*:{escaped}"), true),
    ] {
        write_private(home.join(".pgpass"), &lines);
        assert_eq!(connects(&db, home, &[], &server), expected, "{lines}");
    }
    fs::set_permissions(home.join(".pgpass"), fs::Permissions::from_mode(0o644)).unwrap();
    assert!(!connects(&db, home, &[], &server));
    let refusal =
        waltax(["catalog", "-w", "-U", "ann", "-d", "shop"]).on(&db).env("HOME", home).run();
    assert!(refusal.stderr.contains("chmod 0600"), "{refusal:#?}");
    let passfile =
        write_private(home.join("passwords"), &format!("{}:*:*:*:{escaped}\n", home.display()));
    assert!(connects(
        &db,
        home,
        &["-h", home.to_str().unwrap(), "-d", &format!("passfile={passfile}")],
        &server
    ));

    let service = format!(
        "# services\r\n[other]\r\nuser=nobody\r\n\r\n[shop]\r\n  host=127.0.0.1\r\nport={port}\r\nuser=ann\r\n\
         dbname=shop\r\npassword={PASSWORD}\r\n[broken]\r\nhost 127.0.0.1\r\n"
    );
    // The variables still name this server, so that no failure falls back on another.
    let weak =
        [server[0], server[1], ("PGUSER", "nobody"), ("PGSYSCONFDIR", home.to_str().unwrap())];
    let with = |more: (&'static str, &'static str)| [&weak[..], &[more]].concat();
    write_private(home.join("pg_service.conf"), &service);
    assert!(connects(&db, home, &["-d", "service=shop"], &weak));
    fs::rename(home.join("pg_service.conf"), home.join(".pg_service.conf")).unwrap();
    assert!(connects(&db, home, &[], &with(("PGSERVICE", "shop"))));
    assert!(!connects(&db, home, &["-U", "nobody"], &with(("PGSERVICE", "shop"))));
    assert!(!connects(
        &db,
        home,
        &["-d", "service=shop"],
        &with(("PGSERVICEFILE", "/no/such/file"))
    ));
    assert!(!connects(&db, home, &["-d", "service=absent"], &weak));
    assert!(!connects(&db, home, &["-d", "service=broken"], &weak));
}

#[test]
fn a_password_is_asked_for_once_at_the_terminal_and_never_shown() {
    use std::io::{Read, Write};
    let db = guarded();
    db.sql("alter role ann password 'hushcret'");
    db.sql_in("shop", "grant execute on function pg_read_binary_file(text, bigint, bigint) to ann");
    let program = waltax([""; 0]).0.get_program().to_owned();
    let line = "\"$PROGRAM\" analyze -U ann -d shop -c 'select 1' --format json";
    let mut terminal = crate::support::isolated("script");
    terminal
        .args(["-qec", line, "/dev/null"])
        .env("PROGRAM", program)
        .env("HOME", "/nonexistent")
        .envs(db.env());
    let mut child = terminal
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut screen = child.stdout.take().unwrap();
    let mut prompt = [0; "Password for user ann: ".len()];
    screen.read_exact(&mut prompt).unwrap();
    assert_eq!(&prompt, b"Password for user ann: ");
    // Echo is turned off just after the prompt is printed.
    std::thread::sleep(std::time::Duration::from_millis(300));
    writeln!(child.stdin.as_ref().unwrap(), "hushcret").unwrap();
    let mut rest = String::new();
    screen.read_to_string(&mut rest).unwrap();
    assert!(child.wait().unwrap().success(), "{rest}");
    assert!(
        rest.contains("schema_version") && !rest.contains("hushcret") && !rest.contains("Password"),
        "{rest}"
    );
}
