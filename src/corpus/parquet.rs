//! The rows of a Parquet file, a few at a time.

use super::fields::Fields;
use super::{Content, Cuts, FieldNames};
use crate::engine::limits::{self, Fault};
use parquet::file::reader::{ChunkReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

const ROWS_AT_ONCE: usize = 16;

/// Catches a panic without printing it. Those elsewhere go to the hook that the program has.
fn catch_quietly<T>(work: impl FnOnce() -> T) -> std::thread::Result<T> {
    thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_EXPECTED.get() {
                usual(info);
            }
        }));
    });
    IS_EXPECTED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_EXPECTED.set(false);
    result
}

/// The crate panics on some damaged files, and on types that it cannot put in a row.
fn guarded<T>(read: impl FnOnce() -> parquet::errors::Result<T>) -> io::Result<T> {
    let read = catch_quietly(read)
        .map_err(|_| "it is damaged, or has a column of an unusual type".to_owned());
    read.and_then(|read| read.map_err(|error| error.to_string()))
        .map_err(|problem| io::Error::other(format!("cannot read it as Parquet: {problem}")))
}

/// A row's number stands in for its line.
pub(super) fn rows(file: impl ChunkReader + 'static, names: &FieldNames) -> io::Result<Cuts> {
    let reader = guarded(|| SerializedFileReader::new(file))?;
    let (mut rows, names) = (
        RowIter::from_file_into(Box::new(reader)).with_batch_size(ROWS_AT_ONCE),
        names.clone(),
    );
    let next = move || {
        let row = guarded(|| rows.next().transpose()).transpose()?;
        Some(row.map(|row| {
            let cells = row.into_columns().into_iter();
            let fields = Fields::of(
                cells.map(|(column, cell)| (column, cell.to_json_value())),
                &names,
            );
            match fields.bytes() > 2 * limits::ITEM_BYTES {
                true => Content::Bad(Fault::Bytes.to_string()),
                false => Content::Fields(fields.into()),
            }
        }))
    };
    Ok(Box::new(
        std::iter::from_fn(next)
            .zip(1..)
            .map(|(row, number)| Ok((number, row?))),
    ))
}
