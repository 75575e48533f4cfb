//! Downloads objects as they are read, and a few ahead once they are read in order.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::client::patiently;
use crate::source::{SegmentBytes, lock};

const OBJECTS_AHEAD: usize = 8;
const BYTES_AHEAD: u64 = 96 << 20;
/// Threads open objects slightly out of order. A download further behind is no longer wanted.
const OBJECTS_BEHIND: usize = 64;
/// A shorter read only looks at a header.
const SCANNED_BYTES: u64 = 1 << 20;

type Chunks = BoxStream<'static, io::Result<Bytes>>;

pub struct Bucket {
    store: AmazonS3,
    runtime: Runtime,
    /// In key order, which is LSN order in every layout.
    objects: Vec<ObjectMeta>,
    ahead: Mutex<Ahead>,
}

#[derive(Default)]
struct Ahead {
    last_opened: Option<usize>,
    /// The first object that is neither opened nor being downloaded.
    next: usize,
    downloads: BTreeMap<usize, JoinHandle<io::Result<Vec<Bytes>>>>,
}

impl Bucket {
    pub fn new(store: AmazonS3, runtime: Runtime, objects: Vec<ObjectMeta>) -> Bucket {
        Bucket { store, runtime, objects, ahead: Mutex::default() }
    }

    fn download(&self, index: usize) -> Chunks {
        download(self.store.clone(), self.objects[index].location.clone())
    }

    /// Takes the download of `index` if one was started, and starts those that follow.
    fn read_ahead(&self, index: usize) -> Option<Chunks> {
        let mut ahead = lock(&self.ahead);
        let started = ahead.downloads.remove(&index);
        let is_near = |other: usize| other.abs_diff(index) <= OBJECTS_BEHIND;
        ahead.downloads.extract_if(.., |&other, _| !is_near(other)).for_each(|(_, it)| it.abort());
        if !is_near(ahead.next) {
            ahead.next = 0;
        }
        let follows = ahead.last_opened.replace(index).is_some_and(|last| last + 1 == index);
        if follows || started.is_some() {
            let size = |index: &usize| self.objects[*index].size;
            let end = self.objects.len().min(index + 1 + OBJECTS_AHEAD);
            for next in ahead.next.max(index + 1)..end {
                if ahead.downloads.keys().chain([&next]).map(size).sum::<u64>() > BYTES_AHEAD {
                    break;
                }
                let task = self.runtime.spawn(self.download(next).try_collect());
                ahead.downloads.insert(next, task);
                ahead.next = next + 1;
            }
        }
        let chunks = async move |task: JoinHandle<io::Result<Vec<Bytes>>>| {
            io::Result::Ok(stream::iter(task.await??).map(Ok))
        };
        started.map(|task| stream::once(chunks(task)).try_flatten().boxed())
    }
}

fn download(store: AmazonS3, key: Path) -> Chunks {
    let response = async move { patiently(store.get(&key), 2).await.map(|it| it.into_stream()) };
    let chunks = |body| {
        stream::try_unfold(
            body,
            async |mut body: BoxStream<'static, object_store::Result<Bytes>>| {
                Ok(patiently(body.try_next(), 2).await?.map(|chunk| (chunk, body)))
            },
        )
    };
    stream::once(response).map_ok(chunks).try_flatten().fuse().boxed()
}

pub struct Object {
    pub bucket: Arc<Bucket>,
    pub index: usize,
}

impl SegmentBytes for Object {
    fn is_seekable(&self) -> bool {
        false
    }

    fn open(&self, offset: u64, len: u64) -> io::Result<Box<dyn Read + '_>> {
        let started = (len >= SCANNED_BYTES).then(|| self.bucket.read_ahead(self.index)).flatten();
        let chunks = started.unwrap_or_else(|| self.bucket.download(self.index));
        let mut body = Body { runtime: &self.bucket.runtime, chunks, chunk: Bytes::new() };
        io::copy(&mut body.by_ref().take(offset), &mut io::sink())?;
        Ok(Box::new(body))
    }
}

struct Body<'a> {
    runtime: &'a Runtime,
    chunks: Chunks,
    chunk: Bytes,
}

impl Read for Body<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            match self.runtime.block_on(self.chunks.try_next())? {
                Some(chunk) => self.chunk = chunk,
                None => return Ok(0),
            }
        }
        (&mut self.chunk).reader().read(buffer)
    }
}
