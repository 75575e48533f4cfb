//! `s3://`, against a server that each test starts.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::expect::{Expect, Problem, analyze};
use super::s3_server::{S3Server, SECRET, variables};
use super::sample::{Folder, SAMPLE, piped};
use crate::support::{Run, certificate, isolated};

fn bucket() -> Folder {
    SAMPLE.folder_of(|_, it| (format!("backups/pg 1/wal_005/{}", it.name), it.bytes.clone()))
}

#[test]
fn what_barman_cloud_uploads() {
    let (source, root) = (SAMPLE.folder(), Folder::new());
    root.shell("mkdir backups");
    let server = S3Server::start(root.path());
    for (segment, method) in SAMPLE.segments.iter().zip(["--gzip", "--bzip2"]) {
        isolated("barman-cloud-wal-archive")
            .envs(variables(&server.endpoint))
            .env("HOME", source.path())
            .args([method, "--endpoint-url", &server.endpoint, "s3://backups/prod", "shop"])
            .arg(source.join(&segment.name))
            .ok();
    }
    assert!(
        root.join(&format!("backups/prod/shop/wals/{}.gz", SAMPLE.segments[0].nested())).exists()
    );
    let stats = SAMPLE.stats_within(SAMPLE.segments[0].span.start..SAMPLE.segments[1].span.end);
    for url in ["s3://backups", "s3://backups/prod/", "s3://backups/prod/shop/wals"] {
        server.analyze(url).expect_complete(&stats);
    }
}

#[test]
fn a_listing_of_several_pages_with_a_gap() {
    let (root, gone) = (bucket(), &SAMPLE.segments[4]);
    // A page has at most 1,000 keys, and these sort before the segments.
    (0..1100).for_each(|number| root.write(&format!("backups/pg 1/wal_005/0.{number}.json"), "{}"));
    let server = S3Server::start(root.path());
    server.analyze("s3://backups/pg 1").expect_complete(&SAMPLE.stats());

    root.remove(&format!("backups/pg 1/wal_005/{}", gone.name));
    let stats = SAMPLE.stats_around(std::slice::from_ref(&gone.span));
    let gap = Problem { kind: "missing_segment", file: &gone.name, span: gone.span.clone() };
    server.analyze("s3://backups/pg 1").expect_incomplete(&stats, &[gap]);
}

#[test]
fn one_segment_or_one_tar() {
    let (root, segment) = (bucket(), &SAMPLE.segments[1]);
    root.shell("tar czf backups/pg_wal.tar.gz -C 'backups/pg 1' .");
    root.write(&format!("backups/one/{}.zst", segment.name), piped("zstd -q", &segment.bytes));
    let server = S3Server::start(root.path());
    server.analyze("s3://backups/pg_wal.tar.gz").expect_complete(&SAMPLE.stats());
    let stats = SAMPLE.stats_within(segment.span.clone());
    server.analyze(&format!("s3://backups/one/{}.zst", segment.name)).expect_complete(&stats);
}

#[test]
fn https_needs_a_trusted_certificate_and_http_needs_none() {
    let root = bucket();
    certificate(root.path(), "root", "root", None, "");
    certificate(root.path(), "stranger", "root", None, "");
    certificate(root.path(), "server", "s3", Some("root"), "subjectAltName=IP:127.0.0.1");
    root.shell("mkdir empty; touch none.crt");
    let trusting = |server: &S3Server, file| {
        let command = server.analyze("s3://backups").env("SSL_CERT_FILE", root.join(file));
        command.env("SSL_CERT_DIR", root.join("empty"))
    };
    let secure = S3Server::start_with(root.path(), &["--cert=server.crt", "--key=server.key"]);
    assert!(secure.endpoint.starts_with("https://"));
    trusting(&secure, "root.crt").expect_complete(&SAMPLE.stats());
    trusting(&secure, "stranger.crt").expect_refusal(&["127.0.0.1: invalid peer certificate"]);
    trusting(&secure, "none.crt").expect_refusal(&["certificates"]);
    trusting(&S3Server::start(root.path()), "none.crt").expect_complete(&SAMPLE.stats());
}

/// Passes connections on to `server`, but answers the first with 503 and cuts the first two
/// long responses. Gives its URL and a count of the cuts.
fn flaky_proxy(server: &S3Server) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let upstream = server.endpoint.strip_prefix("http://").unwrap().to_owned();
    let cuts = Arc::new(AtomicUsize::new(0));
    let counter = cuts.clone();
    let relay = move |mut client: TcpStream| -> io::Result<()> {
        let mut server = TcpStream::connect(&upstream)?;
        let (mut requests, mut to_server) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || io::copy(&mut requests, &mut to_server));
        io::copy(&mut (&server).take(900_000), &mut client)?;
        if counter.fetch_add(1, Ordering::SeqCst) >= 2 {
            io::copy(&mut server, &mut client)?;
        }
        client.shutdown(Shutdown::Both)
    };
    thread::spawn(move || -> io::Result<()> {
        let (mut first, _) = listener.accept()?;
        assert!(first.read(&mut [0; 4096])? > 0);
        first.write_all(
            b"HTTP/1.1 503 Slow Down\r\ncontent-length: 0\r\nconnection: close\r\n\r\n",
        )?;
        loop {
            let (relay, (client, _)) = (relay.clone(), listener.accept()?);
            thread::spawn(move || relay(client));
        }
    });
    (url, cuts)
}

#[test]
fn failed_requests_and_cut_downloads_are_retried() {
    let root = bucket();
    let server = S3Server::start(root.path());
    let (proxy, cuts) = flaky_proxy(&server);
    server.analyze("s3://backups").env("AWS_ENDPOINT_URL", proxy).expect_complete(&SAMPLE.stats());
    assert!(cuts.load(Ordering::SeqCst) > 2);
}

#[test]
fn refusals_never_show_the_secret() {
    let root = bucket();
    let server = S3Server::start(root.path());
    let with = |name, value: &str| server.analyze("s3://backups").env(name, value);
    for message in [
        server
            .analyze("s3://absent")
            .expect_refusal(&["cannot list s3://absent", "check the bucket"]),
        server.analyze("s3://backups/absent").expect_refusal(&["no WAL segments"]),
        server.analyze(&format!("s3://tester:{SECRET}@backups")).expect_refusal(&["s3://BUCKET"]),
        with("AWS_SECRET_ACCESS_KEY", &format!("{SECRET}x"))
            .expect_refusal(&["cannot list", "keys"]),
        with("AWS_ACCESS_KEY_ID", "tester\r\n").expect_refusal(&["AWS_ACCESS_KEY_ID", "line end"]),
        with("AWS_ENDPOINT_URL", &server.endpoint[7..]).expect_refusal(&["AWS_ENDPOINT_URL"]),
        with("AWS_ENDPOINT_URL", "http://127.0.0.1:port").expect_refusal(&["AWS_ENDPOINT_URL"]),
    ] {
        assert!(!message.contains(SECRET), "{message}");
    }
}

#[test]
fn empty_variables_are_not_set() {
    let root = bucket();
    let server = S3Server::start(root.path());
    let command = server.analyze("s3://backups").env("AWS_ENDPOINT_URL_S3", "");
    command.env("AWS_SESSION_TOKEN", "").env("AWS_REGION", "").expect_complete(&SAMPLE.stats());
}

/// rclone knows no session tokens, so this is AWS's answer from a socket of the test's own.
#[test]
fn an_expired_token_is_never_shown() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut client, _) = listener.accept()?;
        assert!(client.read(&mut [0; 4096])? > 0);
        let body = "<Error><Code>ExpiredToken</Code><Message>The provided token has expired.\
                    </Message><Token-0>hunter2</Token-0></Error>";
        write!(client, "HTTP/1.1 400 Bad Request\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    });
    let mut command = analyze("s3://backups").env("AWS_SESSION_TOKEN", "hunter2");
    command.0.envs(variables(&url));
    let message = command.expect_refusal(&["ExpiredToken: The provided token has expired"]);
    assert!(!message.contains("hunter2"), "{message}");
}

/// The metadata service here is a loopback socket of the test's own.
#[test]
fn without_keys_the_metadata_service_is_not_asked() {
    let root = bucket();
    let server = S3Server::start(root.path());
    let metadata = TcpListener::bind("127.0.0.1:0").unwrap();
    metadata.set_nonblocking(true).unwrap();
    let mut command = server
        .analyze("s3://backups")
        .env("AWS_METADATA_ENDPOINT", format!("http://{}", metadata.local_addr().unwrap()));
    command.0.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
    command.expect_refusal(&["no S3 credentials", "--instance-credentials"]);
    assert_eq!(metadata.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
