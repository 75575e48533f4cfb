//! libpq's ssl* parameters as a rustls configuration.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, version};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Settings;
use super::certificate::{Trust, Verifier};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl SslMode {
    pub fn of(settings: &Settings) -> Result<SslMode> {
        let modes = [
            ("disable", Self::Disable),
            ("allow", Self::Allow),
            ("prefer", Self::Prefer),
            ("require", Self::Require),
            ("verify-ca", Self::VerifyCa),
            ("verify-full", Self::VerifyFull),
        ];
        let mode = settings.choice("sslmode", &modes)?;
        if !uses_system_roots(settings) {
            return Ok(mode.unwrap_or(Self::Prefer));
        }
        // Anyone can get a certificate from a public authority, so only the name proves anything.
        ensure!(
            mode.is_none_or(|mode| mode == Self::VerifyFull),
            "sslrootcert=system needs sslmode=verify-full"
        );
        Ok(Self::VerifyFull)
    }
}

fn uses_system_roots(settings: &Settings) -> bool {
    settings.get("sslrootcert") == Some("system")
}

/// With `SslMode::Disable` no file is read.
pub fn connector(settings: &Settings, mode: SslMode) -> Result<MakeRustlsConnect> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let (trust, identity) = match mode {
        SslMode::Disable => (None, None),
        _ => (trust(settings, mode, &provider)?, identity(settings, &provider)?),
    };
    let verifier = Verifier {
        trust,
        checks_name: mode == SslMode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };

    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let allowed = settings.choice("ssl_min_protocol_version", &minors)?.unwrap_or(2)
        ..=settings.choice("ssl_max_protocol_version", &minors)?.unwrap_or(3);
    let versions: Vec<_> = [(2, &version::TLS12), (3, &version::TLS13)]
        .into_iter()
        .filter_map(|(minor, version)| allowed.contains(&minor).then_some(version))
        .collect();
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions)
        .context("waltax speaks TLSv1.2 and TLSv1.3 only")?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match identity {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = settings.get("sslsni") != Some("0");
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

/// As in libpq, a root file that exists is enforced in every mode.
fn trust(
    settings: &Settings,
    mode: SslMode,
    provider: &Arc<CryptoProvider>,
) -> Result<Option<Trust>> {
    let file = settings.file("sslrootcert", ".postgresql/root.crt").unwrap_or_default();
    let roots = if uses_system_roots(settings) {
        rustls_native_certs::load_native_certs().certs
    } else if file.exists() {
        read_pem(&file)?
    } else {
        ensure!(
            mode < SslMode::VerifyCa,
            "the root certificate file {} does not exist; name one with sslrootcert, \
             or trust the system's with sslrootcert=system",
            file.display()
        );
        return Ok(None);
    };
    let revocations = settings.file("sslcrl", ".postgresql/root.crl").filter(|file| file.exists());
    let revocations = revocations.as_deref().map(read_pem).transpose()?.unwrap_or_default();
    Trust::new(roots, revocations, provider.clone()).map(Some)
}

fn identity(settings: &Settings, provider: &CryptoProvider) -> Result<Option<CertifiedKey>> {
    let wanted = settings.choice("sslcertmode", &[("allow", true), ("disable", false)])?;
    let file = settings.file("sslcert", ".postgresql/postgresql.crt");
    let Some(file) = file.filter(|file| wanted != Some(false) && file.exists()) else {
        return Ok(None);
    };
    let chain: Vec<CertificateDer> = read_pem(&file)?;

    let file = settings.file("sslkey", ".postgresql/postgresql.key").unwrap_or_default();
    let unreadable = || format!("cannot read the private key {}", file.display());
    let metadata = file.metadata().with_context(unreadable)?;
    let forbidden = if metadata.uid() == 0 { 0o037 } else { 0o077 };
    ensure!(
        metadata.mode() & forbidden == 0,
        "others can read the private key {}; run chmod 0600 on it",
        file.display()
    );
    let key = PrivateKeyDer::from_pem_file(&file)
        .ok()
        .context("it must be in PEM form and have no passphrase")
        .and_then(|key| Ok(provider.key_provider.load_private_key(key)?))
        .with_context(unreadable)?;
    Ok(Some(CertifiedKey::new(chain, key)))
}

fn read_pem<T: PemObject>(file: &Path) -> Result<Vec<T>> {
    let items = T::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<T>, _>>);
    let items = items.with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!items.is_empty(), "{} holds nothing of the expected kind in PEM form", file.display());
    Ok(items)
}
