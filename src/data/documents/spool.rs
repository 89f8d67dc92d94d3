//! The text of a corpus's documents, kept in a temporary file: a run reads its corpus several times.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::data::topics::Columns;
use crate::settings::Encoding;

struct Spool {
    file: File,
    /// By a file, its time and the encoding that it was read in.
    places: HashMap<(PathBuf, SystemTime, u8), Range<u64>>,
}

static SPOOL: Mutex<Option<Spool>> = Mutex::new(None);

/// The text of the file that was `modified` then.
pub fn extracted_once(path: &Path, modified: SystemTime, encoding: Encoding) -> Result<String> {
    let key = (path.to_owned(), modified, encoding as u8);
    let lock = || SPOOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((file, place)) = lock().as_ref().and_then(|spool| Some((&spool.file, spool.places.get(&key)?))) {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        file.read_exact_at(&mut bytes, place.start)?;
        return Ok(String::from_utf8(bytes)?);
    }
    let text = super::prose(path, &Columns::default(), encoding)?.text;
    let mut spool = lock();
    let Spool { file, places } = match &mut *spool {
        Some(spool) => spool,
        none => none.insert(Spool {
            file: tempfile::tempfile().context("cannot make a temporary file")?,
            places: HashMap::new(),
        }),
    };
    // With a full disk the text is only taken out again.
    if let Ok(start) = file.seek(SeekFrom::End(0)).and_then(|start| file.write_all(text.as_bytes()).map(|()| start)) {
        places.insert(key, start..start + text.len() as u64);
    }
    Ok(text)
}
