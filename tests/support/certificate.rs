//! Throw-away TLS certificates.

use std::fs;
use std::path::Path;

use super::{Run, isolated};

/// Makes NAME.key and NAME.crt. With no extensions and an issuer, older OpenSSL makes version 1.
pub fn certificate(dir: &Path, name: &str, subject: &str, issuer: Option<&str>, extensions: &str) {
    let openssl = |arguments: String| {
        isolated("openssl").current_dir(dir).args(arguments.split_whitespace()).ok()
    };
    let request = format!(
        "req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout {name}.key -subj /CN={subject}"
    );
    let Some(issuer) = issuer else {
        openssl(format!("{request} -x509 -days 2 -out {name}.crt"));
        return;
    };
    openssl(format!("{request} -out {name}.csr"));
    fs::write(dir.join("extensions"), extensions).unwrap();
    let extensions = if extensions.is_empty() { "" } else { "-extfile extensions" };
    openssl(format!(
        "x509 -req -in {name}.csr -days 2 -CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial {extensions} -out {name}.crt"
    ));
}
