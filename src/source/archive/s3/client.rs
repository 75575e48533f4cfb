//! An S3 client, set up from the usual `AWS_*` variables.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::time::Duration;

use anyhow::{Chain, Context, bail, ensure};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientConfigKey, RetryConfig};
use url::Url;

const MAX_RETRIES: usize = 5;

pub fn connect(bucket: &str, instance_credentials: bool) -> anyhow::Result<AmazonS3> {
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    // The text is not repeated, as it could be KEY:SECRET@BUCKET.
    ensure!(
        !bucket.is_empty() && bucket.bytes().all(is_name),
        "an S3 URL looks like s3://BUCKET/PREFIX; keys and the endpoint go in AWS_* variables"
    );
    // The library's limits on time run from a download's start, however well it goes, and would
    // stop or never retry a long one. `patiently` limits stalls instead.
    let retry = RetryConfig {
        max_retries: MAX_RETRIES,
        retry_timeout: Duration::MAX,
        ..Default::default()
    };
    let mut builder = from_variables()
        .with_bucket_name(bucket)
        .with_retry(retry)
        .with_config(Key::Client(ClientConfigKey::Timeout), "24h");
    let setting = |key| builder.get_config_value(&key);
    let has = |key| setting(key).is_some();

    // The client panics on text that cannot go in a request.
    for key in [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::Region] {
        let is_plain = setting(key).is_none_or(|it| it.bytes().all(|byte| byte.is_ascii_graphic()));
        ensure!(is_plain, "{} holds a space or a line end; remove it", key.as_ref().to_uppercase());
    }
    let is_region = setting(Key::Region).is_none_or(|region| region.bytes().all(is_name));
    ensure!(is_region, "AWS_REGION must be a name such as eu-west-1");
    let endpoint = setting(Key::S3Endpoint).or(setting(Key::Endpoint));
    let is_url = |text: &str| {
        text.bytes().all(|byte| is_name(byte) || b":/[]".contains(&byte))
            && ["http://", "https://"].iter().any(|scheme| text.starts_with(scheme))
            && Url::parse(text).is_ok()
    };
    ensure!(
        endpoint.as_deref().is_none_or(is_url),
        "AWS_ENDPOINT_URL must look like https://HOST or http://HOST:PORT"
    );

    // With none of these, the client would turn to the metadata service by itself.
    let has_credentials = has(Key::AccessKeyId)
        || has(Key::SecretAccessKey)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
    let is_anonymous =
        setting(Key::SkipSignature).is_some_and(|it| it.eq_ignore_ascii_case("true"));
    if !(has_credentials || is_anonymous || instance_credentials) {
        bail!(
            "no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (for a profile: \
             aws configure export-credentials --format env), or pass --instance-credentials to \
             use the role of this machine or container"
        );
    }
    if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
        // Without TLS, a machine with no root certificates will do. A role's keys may need them.
        let has_no_role = has(Key::AccessKeyId) || is_anonymous;
        builder = builder.with_allow_http(true).with_config(
            Key::Client(ClientConfigKey::NoSystemCertificates),
            has_no_role.to_string(),
        );
    }
    builder.build().context("cannot set up the S3 client from the AWS_* variables")
}

/// As `AmazonS3Builder::from_env`, but an empty variable is not set, as for AWS's own tools.
fn from_variables() -> AmazonS3Builder {
    let setting = |(name, value): (OsString, OsString)| {
        let name = name.to_str().filter(|name| name.starts_with("AWS_") && !value.is_empty())?;
        Some((name.to_ascii_lowercase().parse().ok()?, value.into_string().ok()?))
    };
    let settings = std::env::vars_os().filter_map(setting);
    settings.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
}

/// Every request goes through here, which gives up on a server that stays silent.
pub async fn patiently<T>(
    request: impl Future<Output = object_store::Result<T>>,
    minutes: u64,
) -> io::Result<T> {
    let answer =
        tokio::time::timeout(Duration::from_mins(minutes), request).await.map_err(|_| {
            io::Error::new(ErrorKind::TimedOut, format!("S3 did not answer in {minutes} minutes"))
        })?;
    answer.map_err(|error| {
        let reason = reason(&error);
        io::Error::new(io::Error::from(error).kind(), reason)
    })
}

/// Who was asked and what went wrong. The library's own text leaves out why a connection failed,
/// and quotes all of S3's answer, which can repeat the session token.
fn reason(error: &object_store::Error) -> String {
    let cause = Chain::new(error).last().map_or_default(ToString::to_string);
    let element = |tag| cause.split_once(tag)?.1.split('<').next();
    let said = match element("<Code>") {
        Some(code) => format!("{code}: {}", element("<Message>").unwrap_or_default()),
        None => cause.split('<').next().unwrap_or_default().to_owned(),
    };
    let host = |word| Some(format!("{}: ", Url::parse(word).ok()?.host()?));
    let text = error.to_string();
    text.split(' ').find_map(host).unwrap_or_default() + said.trim_end_matches([':', '.', ' '])
}
