//! WAL in an S3 bucket.

mod client;
mod object;

use std::io;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use super::codec::Packed;
use super::listing::Listing;
use super::{name, tarball};
use object::{Bucket, Object};

const SCHEME: &str = "s3://";
const CONCURRENT_LISTINGS: usize = 16;

/// `location` is what follows the scheme: a bucket, and perhaps a prefix or one object's key.
pub fn list(
    location: &str,
    instance_credentials: bool,
    listing: &mut Listing,
) -> anyhow::Result<()> {
    let (bucket, prefix) = location.split_once('/').unwrap_or((location, ""));
    let store = client::connect(bucket, instance_credentials)?;
    let prefix = Path::parse(prefix).with_context(|| format!("{SCHEME}{location} is malformed"))?;
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let mut objects = runtime.block_on(find(&store, prefix)).map_err(|error| {
        anyhow!(
            "cannot list {SCHEME}{location}: {error}; \
             check the bucket, the keys, AWS_REGION and AWS_ENDPOINT_URL"
        )
    })?;
    objects.sort_by(|a, b| a.location.cmp(&b.location));

    let urls: Vec<_> =
        objects.iter().map(|it| format!("{SCHEME}{bucket}/{}", it.location)).collect();
    let bucket = Arc::new(Bucket::new(store, runtime, objects));
    let segments_before = listing.segments.len();
    let mut tars = Vec::new();
    for (index, url) in urls.into_iter().enumerate() {
        let object = Object { bucket: bucket.clone(), index };
        match name::role(&url) {
            Some(role) => listing.add(role, url, object),
            None => tars.push((url, object)),
        }
    }
    if listing.segments.len() == segments_before {
        for (url, object) in tarball::worth_opening(tars) {
            tarball::list(&Packed::new(url, false, object), None, listing)?;
        }
    }
    Ok(())
}

/// Lists a level at a time, so that the base backups beside the WAL are never listed.
async fn find(store: &AmazonS3, prefix: Path) -> io::Result<Vec<ObjectMeta>> {
    let is_wanted = |key: &Path| name::role(key.as_ref()).is_some() || name::is_tar(key.as_ref());
    if is_wanted(&prefix) {
        return Ok(vec![client::patiently(store.head(&prefix), 2).await?]);
    }
    let mut found = Vec::new();
    let mut folders = vec![prefix];
    while !folders.is_empty() {
        let mut level = stream::iter(std::mem::take(&mut folders))
            .map(|folder| async move {
                let list = client::patiently(store.list_with_delimiter(Some(&folder)), 5).await?;
                io::Result::Ok((folder, list))
            })
            .buffer_unordered(CONCURRENT_LISTINGS);
        while let Some((folder, list)) = level.try_next().await? {
            let keys =
                || list.common_prefixes.iter().chain(list.objects.iter().map(|it| &it.location));
            let is_beside = |other: &str| keys().any(|key| key.filename() == Some(other));
            let is_barren = |key: &Path| name::is_barren(key.filename().unwrap_or(""), is_beside);
            // A key that starts with a slash is listed as the bucket itself.
            let below =
                list.common_prefixes.iter().filter(|key| **key != folder && !is_barren(key));
            folders.extend(below.cloned());
            found.extend(list.objects.into_iter().filter(|it| is_wanted(&it.location)));
        }
    }
    Ok(found)
}
