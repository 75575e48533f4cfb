//! A table as a Parquet file, written a row group at a time.

use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::Result;
use polars::polars_utils::compression::ZstdLevel;
use polars::prelude::{Column, CompatLevel, KeyValueMetadata, ParquetWriter};
use polars_parquet::write::{
    CompressedPage, CompressionOptions, ParquetType, StatisticsOptions, Version, WriteOptions,
    array_to_columns, compress, get_dtype_encoding,
};

use super::table::{Origin, Purpose, Selection};
use crate::report::{Coverage, SCHEMA_VERSION};

#[derive(Default)]
struct RowGroup {
    rows: u64,
    columns: Vec<Vec<CompressedPage>>,
}

pub fn write_parquet(
    selection: &Selection,
    origin: Origin<'_>,
    out: &mut (dyn Write + Send),
) -> Result<Coverage> {
    let mut out = Watched { out, failure: None };
    let written = write_row_groups(selection, origin, &mut out);
    out.failure.map_or(written, |failure| Err(failure.into()))
}

fn write_row_groups(
    selection: &Selection,
    origin: Origin<'_>,
    out: &mut Watched<'_>,
) -> Result<Coverage> {
    let mut writer = ParquetWriter::new(out)
        .with_key_value_metadata(Some(metadata(selection, origin)))
        .batched(selection.empty()?.schema())?;
    let types = writer.parquet_schema().fields().to_vec();
    let coverage = selection.read(
        origin,
        Purpose::Parquet,
        |frame, group: &mut RowGroup| {
            let columns = frame.columns().iter().zip(&types);
            group.columns = columns.map(pages).collect::<Result<_>>()?;
            group.rows = frame.height() as u64;
            Ok(())
        },
        |group| Ok(ControlFlow::Continue(writer.write_row_group(group.rows, &group.columns)?)),
    )?;
    writer.finish()?;
    Ok(coverage)
}

fn metadata(selection: &Selection, origin: Origin<'_>) -> KeyValueMetadata {
    let layout = &origin.scan.wal.layout;
    let entries = [
        ("schema_version", Some(SCHEMA_VERSION.to_string())),
        ("table", Some(selection.table.name().to_owned())),
        ("postgres_major", Some(layout.version.major().to_string())),
        ("system_id", layout.system_id.map(|id| id.to_string())),
    ];
    let known = |(key, value): (&str, Option<String>)| Some((format!("waltax.{key}"), value?));
    KeyValueMetadata::from_static(entries.into_iter().filter_map(known).collect())
}

/// Polars' own writer encodes and compresses pages only as it writes them, which is one thread's work.
fn pages((column, kind): (&Column, &ParquetType)) -> Result<Vec<CompressedPage>> {
    let options = WriteOptions {
        statistics: StatisticsOptions::default(),
        version: Version::V1,
        compression: CompressionOptions::Zstd(Some(ZstdLevel::try_new(1)?)),
        data_page_size: None,
    };
    let array = column.clone().rechunk_to_arrow(CompatLevel::newest());
    let leaves =
        array_to_columns(&array, kind.clone(), options, &get_dtype_encoding(array.dtype()))?;
    let pages = leaves.into_iter().flatten();
    pages.map(|page| Ok(compress(page?, Vec::new(), options.compression)?)).collect()
}

/// Keeps a write's own error. Polars reports a closed pipe or a full disk as a malformed file.
struct Watched<'a> {
    out: &'a mut (dyn Write + Send),
    failure: Option<io::Error>,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write_all(bytes).map(|()| bytes.len());
        written.map_err(|error| self.failure.insert(error).kind().into())
    }

    /// The owner of `out` flushes it.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
