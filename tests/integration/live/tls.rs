//! Every sslmode against several kinds of certificate, with psql as the reference.

use std::fs;

use super::connecting::{connects, write_private};
use crate::support::{Cluster, Run, certificate, installed, isolated, newest};

const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

struct Secured {
    db: Cluster,
}

impl Secured {
    /// `plain` may connect only without TLS, `secure` only with it, and `holder` only with a certificate.
    fn start(major: u32) -> Secured {
        let db = Cluster::builder(major).tcp().create();
        certificate(db.dir(), "root", "root", None, "");
        certificate(db.dir(), "stranger", "root", None, "");
        db.write_file("root.crt", fs::read(db.dir().join("root.crt")).unwrap());
        db.write_file(
            "pg_hba.conf",
            "local all all trust\nhostnossl all plain 127.0.0.1/32 trust\n\
             hostssl all secure 127.0.0.1/32 scram-sha-256\nhostssl all holder 127.0.0.1/32 cert\n",
        );
        db.configure("ssl_ca_file", "root.crt");
        db.start_server();
        db.sql("create role plain login; create role secure login password 'word'; create role holder login");
        Secured { db }
    }

    /// Serves the first certificate, with the others as its chain.
    fn serve(&self, chain: &[&str]) {
        let read = |file: String| fs::read_to_string(self.db.dir().join(file)).unwrap();
        self.db.write_file(
            "server.crt",
            chain.iter().map(|name| read(format!("{name}.crt"))).collect::<String>(),
        );
        self.db.write_file("server.key", read(format!("{}.key", chain[0])));
        self.db.set("ssl", "on");
    }

    #[track_caller]
    fn connects(&self, settings: &str) -> bool {
        let Secured { db } = self;
        let settings = settings.replace("DIR", db.dir().to_str().unwrap());
        let conninfo = format!(
            "host=db.test hostaddr=127.0.0.1 port={} dbname=postgres password=word {settings}",
            db.port
        );
        connects(db, db.dir(), &["-d", &conninfo], &[])
    }

    /// The modes that get in.
    fn modes(&self, settings: &str) -> Vec<&'static str> {
        MODES
            .into_iter()
            .filter(|mode| self.connects(&format!("sslmode={mode} {settings}")))
            .collect()
    }
}

#[test]
fn each_sslmode_encrypts_and_verifies_as_in_psql() {
    let server = Secured::start(newest());
    assert_eq!(server.modes("user=plain"), MODES[..3]);

    certificate(
        server.db.dir(),
        "modern",
        "ignored.test",
        Some("root"),
        "subjectAltName=DNS:*.test,IP:127.0.0.1",
    );
    server.serve(&["modern"]);
    assert_eq!(server.modes("user=plain"), MODES[..3]);
    assert_eq!(server.modes("user=secure"), MODES[1..4]);
    assert_eq!(server.modes("user=secure sslrootcert=DIR/root.crt"), MODES[1..]);
    assert_eq!(server.modes("user=secure sslrootcert=DIR/root.crt host=a.db.test"), MODES[1..5]);
    assert_eq!(server.modes("user=secure sslrootcert=DIR/stranger.crt"), [""; 0]);
    assert_eq!(server.modes("user=plain sslrootcert=DIR/stranger.crt"), MODES[..3]);
    assert!(
        server.connects("user=secure sslmode=verify-full sslrootcert=DIR/root.crt host=127.0.0.1")
    );
    assert!(
        server.connects("user=secure channel_binding=require ssl_max_protocol_version=TLSv1.2")
    );
    assert!(!server.connects("user=plain channel_binding=require"));
}

#[test]
fn direct_tls_and_the_systems_roots_as_in_psql() {
    let server = Secured::start(installed(17..=18)[0]);
    certificate(server.db.dir(), "own", "db.test", None, "");
    server.serve(&["own"]);
    assert!(server.connects("user=secure sslmode=require sslnegotiation=direct"));
    assert!(!server.connects("user=plain sslnegotiation=direct"));
    assert!(!server.connects("user=secure sslrootcert=system"));
    assert!(!server.connects("user=secure sslrootcert=system sslmode=require"));
}

#[test]
fn certificates_from_the_postgresql_manual_are_accepted() {
    let server = Secured::start(newest());
    let dir = server.db.dir();
    certificate(dir, "own", "db.test", None, "");
    certificate(dir, "bare", "db.test", Some("root"), "");
    certificate(dir, "middle", "middle", Some("root"), "basicConstraints=critical,CA:true");
    certificate(dir, "deep", "db.test", Some("middle"), "");
    certificate(dir, "leaf", "leaf", Some("root"), "basicConstraints=CA:false");
    certificate(dir, "unauthorised", "db.test", Some("leaf"), "");
    for (chain, root, is_valid) in [
        (&["own"][..], "own", true),
        (&["bare"], "root", true),
        (&["deep", "middle"], "root", true),
        (&["unauthorised", "leaf"], "root", false),
    ] {
        server.serve(chain);
        let verified = |more: &str| {
            server.connects(&format!(
                "user=secure sslmode=verify-full sslrootcert=DIR/{root}.crt {more}"
            ))
        };
        assert!(server.connects("user=secure sslmode=require"), "{chain:?}");
        assert_eq!(
            [verified(""), verified("ssl_max_protocol_version=TLSv1.2")],
            [is_valid; 2],
            "{chain:?}"
        );
        assert!(
            !verified("host=other.test") && !verified("sslrootcert=DIR/stranger.crt"),
            "{chain:?}"
        );
    }
}

#[test]
fn a_revoked_certificate_is_refused() {
    let server = Secured::start(newest());
    let dir = server.db.dir();
    for name in ["good", "revoked"] {
        certificate(dir, name, name, Some("root"), "subjectAltName=DNS:db.test");
    }
    let authority = "[ca]\ndefault_ca = own\n[own]\ndatabase = index\ncrlnumber = number\ndefault_md = sha256\n\
        default_crl_days = 2\ncertificate = root.crt\nprivate_key = root.key\n";
    for (file, text) in [("authority", authority), ("index", ""), ("number", "01\n")] {
        fs::write(dir.join(file), text).unwrap();
    }
    for action in ["-revoke revoked.crt", "-gencrl -out root.crl"] {
        isolated("openssl")
            .current_dir(dir)
            .args(["ca", "-config", "authority"])
            .args(action.split(' '))
            .ok();
    }
    for name in ["good", "revoked"] {
        server.serve(&[name]);
        let settings =
            "user=secure sslmode=verify-full sslrootcert=DIR/root.crt sslcrl=DIR/root.crl";
        assert_eq!(server.connects(settings), name == "good");
    }
}

#[test]
fn a_client_certificate_logs_in() {
    let server = Secured::start(newest());
    let dir = server.db.dir();
    certificate(dir, "bare", "db.test", Some("root"), "");
    certificate(dir, "holder", "holder", Some("root"), "");
    server.serve(&["bare"]);
    let named = "user=holder sslcert=DIR/holder.crt sslkey=DIR/holder.key";
    assert!(server.connects(named));
    assert!(!server.connects("user=holder"));
    assert!(!server.connects(&format!("{named} sslcertmode=disable")));

    fs::create_dir(dir.join(".postgresql")).unwrap();
    for (from, to) in [
        ("holder.crt", "postgresql.crt"),
        ("holder.key", "postgresql.key"),
        ("root.crt", "root.crt"),
    ] {
        write_private(
            dir.join(".postgresql").join(to),
            &fs::read_to_string(dir.join(from)).unwrap(),
        );
    }
    assert!(server.connects("user=holder sslmode=verify-full"));
    fs::set_permissions(
        dir.join("holder.key"),
        std::os::unix::fs::PermissionsExt::from_mode(0o644),
    )
    .unwrap();
    assert!(!server.connects(named));
}
