//! Checks a server's certificate as libpq does.
//!
//! The recipes in PostgreSQL's manual make certificates that the web's rules refuse: version 1,
//! or marked as an authority, or with the host only in the common name. psql accepts them all.

use std::sync::Arc;

use anyhow::Context;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, ServerName, SignatureVerificationAlgorithm,
    UnixTime,
};
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

type Algorithms = [&'static dyn SignatureVerificationAlgorithm];

/// The authorities that may vouch for a server.
#[derive(Debug)]
pub struct Trust {
    web: Arc<WebPkiServerVerifier>,
    /// Roots for certificates outside the web's rules. Empty if revocation must be checked.
    lenient: Vec<Certificate>,
}

impl Trust {
    pub fn new(
        roots: Vec<CertificateDer<'static>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        provider: Arc<CryptoProvider>,
    ) -> anyhow::Result<Trust> {
        let lenient = if revocations.is_empty() { parse_all(&roots) } else { Vec::new() };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots);
        let web = WebPkiServerVerifier::builder_with_provider(Arc::new(store), provider)
            .with_crls(revocations)
            .build()
            .context("cannot use the root certificates")?;
        Ok(Trust { web, lenient })
    }
}

#[derive(Debug)]
pub struct Verifier {
    /// `None` accepts any certificate: the connection is encrypted, but to an unproven server.
    pub trust: Option<Trust>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let certificate = parse(leaf)?;
        match trust.web.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // The name is checked last, so these errors mean that the chain is good.
            Ok(_)
            | Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => {}
            Err(_)
                if (certificate.tbs_certificate().version() == Version::V1
                    || may_issue(&certificate, 0))
                    && self.chains(
                        &certificate,
                        &parse_all(intermediates),
                        &trust.lenient,
                        now,
                    ) => {}
            Err(error) => return Err(error),
        }
        if self.checks_name && !names_host(&certificate, name) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let signer = parse(signer)?;
        let mut schemes =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        match schemes
            .any(|(_, algorithms)| has_signed(&signer, algorithms, message, signed.signature()))
        {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(signer)?.tbs_certificate().subject_public_key_info().to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// Whether the certificates, in the order sent, lead to a root, each in date and signed by the next.
    fn chains(
        &self,
        leaf: &Certificate,
        sent: &[Certificate],
        roots: &[Certificate],
        now: UnixTime,
    ) -> bool {
        let mut current = leaf;
        for depth in 0..=sent.len() {
            let issued_by = |issuer: &&Certificate| {
                is_in_date(issuer, now)
                    && may_issue(issuer, depth)
                    && self.has_issued(issuer, current)
            };
            if roots.contains(current) || roots.iter().any(|root| issued_by(&root)) {
                return is_in_date(leaf, now);
            }
            match sent.get(depth).filter(issued_by) {
                Some(issuer) => current = issuer,
                None => break,
            }
        }
        false
    }

    fn has_issued(&self, issuer: &Certificate, subject: &Certificate) -> bool {
        let algorithms: Vec<_> = (self.algorithms.all.iter().copied())
            .filter(|known| identifies(subject.signature_algorithm(), &known.signature_alg_id()))
            .collect();
        issuer.tbs_certificate().subject() == subject.tbs_certificate().issuer()
            && (subject.tbs_certificate().to_der()).is_ok_and(|body| {
                has_signed(issuer, &algorithms, &body, subject.signature().raw_bytes())
            })
    }
}

fn parse(der: &CertificateDer<'_>) -> Result<Certificate, Error> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding.into())
}

fn parse_all(ders: &[CertificateDer<'_>]) -> Vec<Certificate> {
    ders.iter().filter_map(|der| parse(der).ok()).collect()
}

/// rustls names an algorithm by its DER form without the two-byte header.
fn identifies(identifier: &AlgorithmIdentifierOwned, known: &[u8]) -> bool {
    identifier.to_der().is_ok_and(|der| der.get(2..) == Some(known))
}

fn has_signed(
    signer: &Certificate,
    algorithms: &Algorithms,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = signer.tbs_certificate().subject_public_key_info();
    algorithms.iter().any(|algorithm| {
        identifies(&key.algorithm, &algorithm.public_key_alg_id())
            && algorithm
                .verify_signature(key.subject_public_key.raw_bytes(), message, signature)
                .is_ok()
    })
}

fn is_in_date(certificate: &Certificate, now: UnixTime) -> bool {
    let validity = certificate.tbs_certificate().validity();
    let [first, last] =
        [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
    (first..=last).contains(&now.as_secs())
}

/// Whether it is an authority that may have `depth` others below it. Name constraints are not
/// evaluated here, so an authority that has them is refused.
fn may_issue(certificate: &Certificate, depth: usize) -> bool {
    let body = certificate.tbs_certificate();
    let allows = |limits: BasicConstraints| {
        limits.ca && limits.path_len_constraint.is_none_or(|most| depth <= most.into())
    };
    body.get_extension().is_ok_and(|found| found.is_some_and(|(_, limits)| allows(limits)))
        && body.get_extension::<NameConstraints>().is_ok_and(|found| found.is_none())
}

/// The common name counts only if there is no alternative name of the host's own kind.
fn names_host(certificate: &Certificate, name: &ServerName<'_>) -> bool {
    let host = name.to_str();
    let address = host.parse::<std::net::IpAddr>().ok().map(|address| match address {
        std::net::IpAddr::V4(address) => address.octets().to_vec(),
        std::net::IpAddr::V6(address) => address.octets().to_vec(),
    });
    let body = certificate.tbs_certificate();
    let Ok(alternatives) = body.get_extension::<SubjectAltName>() else { return false };
    let mut has_own_kind = false;
    for alternative in alternatives.iter().flat_map(|(_, names)| &names.0) {
        match alternative {
            GeneralName::DnsName(pattern) if matches(pattern.as_str(), &host) => return true,
            GeneralName::IpAddress(bytes) if address.as_deref() == Some(bytes.as_bytes()) => {
                return true;
            }
            GeneralName::DnsName(_) => has_own_kind |= address.is_none(),
            GeneralName::IpAddress(_) => has_own_kind |= address.is_some(),
            _ => {}
        }
    }
    let common = body.subject().iter().find(|part| part.oid == COMMON_NAME);
    !has_own_kind
        && common.is_some_and(|name| matches(&String::from_utf8_lossy(name.value.value()), &host))
}

/// A leading `*` stands for exactly one label.
fn matches(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => domain.eq_ignore_ascii_case(rest),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}
