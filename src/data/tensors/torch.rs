//! The files of `torch.save`: a pickled dictionary of views, and the storages that they look into.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;
use zip::{CompressionMethod, ZipArchive};

use super::pickle::{Object, ObjectId, Pickle};
use super::view::StridedTensor;

/// The number that a file from before PyTorch 1.6 starts with, pickled.
const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
const MOST_AXES: usize = 32;

/// The bytes of each storage, by its key.
type Storages = HashMap<String, Range<usize>>;

/// An archive with `NAME/data.pkl`, and `NAME/data/KEY` for each storage.
pub fn read_zip(file: &[u8]) -> Result<BTreeMap<String, StridedTensor>> {
    let mut archive = ZipArchive::new(Cursor::new(file))?;
    let mut storages = Storages::new();
    let mut index = None;
    for number in 0..archive.len() {
        let entry = archive.by_index_raw(number)?;
        let path = entry.name()?;
        ensure!(entry.compression() == CompressionMethod::Stored, "{path:?} is compressed, which PyTorch never does");
        let bytes = entry.data_start().and_then(|start| within(file, start.try_into().ok()?, entry.size()));
        let bytes = bytes.with_context(|| format!("it ends within {path:?}"))?;
        match path.split_once('/').map_or("", |(_, name)| name) {
            "data.pkl" => index = Some(bytes),
            "byteorder" => ensure!(&file[bytes] == b"little", "it is not little-endian"),
            name => storages.extend(name.strip_prefix("data/").map(|key| (key.to_owned(), bytes))),
        }
    }
    let pickle = Pickle::read(&mut &file[index.context("the archive has no data.pkl")?])?;
    views(&pickle, &storages)
}

/// Five pickles (a magic number, a version, system facts, the dictionary, the storages' keys), then each storage after
/// its count of elements.
pub fn read_legacy(file: &[u8]) -> Result<BTreeMap<String, StridedTensor>> {
    let mut rest = file;
    Pickle::read(&mut rest)?;
    let first = &file[..file.len() - rest.len()];
    ensure!(memchr::memmem::find(first, LEGACY_MAGIC).is_some(), "it is a pickle that PyTorch did not write");
    Pickle::read(&mut rest)?;
    Pickle::read(&mut rest)?;
    let (pickle, keys) = (Pickle::read(&mut rest)?, Pickle::read(&mut rest)?);
    let references = pickle.objects.iter().filter(|object| matches!(object, Object::Persistent(_)));
    let classes = references.map(|object| storage(&pickle, object)).collect::<Result<HashMap<_, _>>>()?;
    let mut storages = Storages::new();
    for &key in keys.sequence(keys.root)? {
        let key = keys.text(key)?;
        let class = classes.get(key).with_context(|| format!("no tensor uses the storage {key:?}"))?;
        let (_, width) = element(class).with_context(|| format!("it has a storage of the unknown type {class:?}"))?;
        let bytes = rest.split_first_chunk().and_then(|(count, data)| {
            within(file, file.len() - data.len(), u64::from_le_bytes(*count).checked_mul(width)?)
        });
        let bytes = bytes.context("it ends within a tensor")?;
        rest = &file[bytes.end..];
        storages.insert(key.to_owned(), bytes);
    }
    views(&pickle, &storages)
}

fn within(file: &[u8], start: usize, length: u64) -> Option<Range<usize>> {
    let end = start.checked_add(length.try_into().ok()?)?;
    (end <= file.len()).then_some(start..end)
}

/// The type of a storage class's elements, if it is one that can be read, and their width in bytes.
fn element(class: &str) -> Option<(Option<Dtype>, u64)> {
    Some(match class.strip_suffix("Storage")? {
        "Float" => (Some(Dtype::F32), 4),
        "Half" => (Some(Dtype::F16), 2),
        "BFloat16" => (Some(Dtype::BF16), 2),
        "Double" => (Some(Dtype::F64), 8),
        "Long" => (Some(Dtype::I64), 8),
        "Int" => (Some(Dtype::I32), 4),
        "Short" => (Some(Dtype::I16), 2),
        "Char" => (Some(Dtype::I8), 1),
        "Byte" => (Some(Dtype::U8), 1),
        "Bool" => (Some(Dtype::BOOL), 1),
        "Untyped" | "QInt8" | "QUInt8" => (None, 1),
        "QInt32" => (None, 4),
        "ComplexFloat" => (None, 8),
        "ComplexDouble" => (None, 16),
        _ => return None,
    })
}

/// The key and class of a storage, from `("storage", class, key, device, count)`.
fn storage<'a>(pickle: &Pickle<'a>, object: &Object) -> Result<(&'a str, &'a str)> {
    let &Object::Persistent(reference) = object else { bail!("it has no storage") };
    let [_, class, key, _, _, part @ ..] = pickle.sequence(reference)? else {
        bail!("it holds a whole Python model; save the model's state_dict instead")
    };
    let is_whole = part.iter().all(|&id| matches!(pickle.objects[id], Object::None));
    ensure!(is_whole, "it has views of storages, from before PyTorch 0.4");
    Ok((pickle.text(*key)?, pickle.text(*class)?))
}

fn views(pickle: &Pickle, storages: &Storages) -> Result<BTreeMap<String, StridedTensor>> {
    let mut views = BTreeMap::new();
    for (name, value) in entries(pickle)? {
        if let Some(arguments) = tensor_arguments(pickle, value) {
            let name = pickle.text(name)?;
            let view = view(pickle, arguments, storages).with_context(|| format!("tensor {name:?}"))?;
            views.insert(name.to_owned(), view);
        }
    }
    ensure!(!views.is_empty(), "it holds no dictionary of tensors; save the model's state_dict alone");
    Ok(views)
}

/// The keys and values of the outermost dictionary.
fn entries(pickle: &Pickle) -> Result<Vec<(ObjectId, ObjectId)>> {
    let items = match (&pickle.objects[pickle.root], call(pickle, pickle.root)) {
        // Python 2 passes an ordered dictionary its items as a list of pairs.
        (_, Some(("OrderedDict", &[pairs]))) => {
            let pairs = pickle.sequence(pairs)?.iter().map(|&pair| match pickle.sequence(pair)? {
                &[key, value] => Ok((key, value)),
                _ => bail!("its dictionary is malformed"),
            });
            return pairs.collect();
        }
        (Object::Dictionary(items) | Object::Call { items, .. }, _) => &items[..],
        _ => &[],
    };
    Ok(items.as_chunks().0.iter().map(|&[key, value]| (key, value)).collect())
}

fn call<'a>(pickle: &'a Pickle, id: ObjectId) -> Option<(&'a str, &'a [ObjectId])> {
    let Object::Call { callee, arguments, .. } = pickle.objects[id] else { return None };
    Some((pickle.text(callee).ok()?, pickle.sequence(arguments).ok()?))
}

/// What PyTorch would rebuild this tensor or parameter from; nothing for any other object.
fn tensor_arguments<'a>(pickle: &'a Pickle, id: ObjectId) -> Option<&'a [ObjectId]> {
    let (function, arguments) = match call(pickle, id)? {
        ("_rebuild_parameter" | "_rebuild_parameter_with_state", &[tensor, ..]) => call(pickle, tensor)?,
        other => other,
    };
    (function.starts_with("_rebuild_tensor") || function == "_rebuild_qtensor").then_some(arguments)
}

fn view(pickle: &Pickle, arguments: &[ObjectId], storages: &Storages) -> Result<StridedTensor> {
    let &[stored, offset, shape, strides, ..] = arguments else { bail!("its description is too short") };
    let sizes = |id| -> Result<Vec<usize>> {
        let sizes = pickle.sequence(id)?;
        ensure!(sizes.len() <= MOST_AXES, "it has {} axes", sizes.len());
        sizes.iter().map(|&size| pickle.size(size)).collect()
    };
    let (key, class) = storage(pickle, &pickle.objects[stored])?;
    let bytes = storages.get(key).with_context(|| format!("its storage {key:?} is missing"))?;
    match element(class) {
        Some((Some(dtype), _)) => {
            StridedTensor::strided(dtype, bytes.clone(), pickle.size(offset)?, sizes(shape)?, sizes(strides)?)
        }
        _ => Ok(StridedTensor::contiguous(None, bytes.start, sizes(shape)?)),
    }
}
