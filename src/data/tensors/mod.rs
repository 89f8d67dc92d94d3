//! Weight files as data: safetensors, and PyTorch's two formats. Nothing in a file is ever executed.

mod pickle;
#[cfg(test)]
mod tests;
mod torch;
mod view;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use memmap2::Mmap;
use safetensors::{Dtype, SafeTensors};

use view::StridedTensor;

/// The bytes in which a safetensors file gives the length of its header.
const HEADER_LENGTH: usize = size_of::<u64>();

type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// A tensor of f32 where it lies in its file, which stays mapped for as long as this lives.
pub struct InPlace(Bytes, Range<usize>);

impl AsRef<[f32]> for InPlace {
    fn as_ref(&self) -> &[f32] {
        bytemuck::cast_slice(&(*self.0).as_ref()[self.1.clone()])
    }
}

/// A file of named tensors. Opening it reads only its index.
pub struct TensorFile {
    /// What messages call the file.
    origin: String,
    bytes: Bytes,
    tensors: BTreeMap<String, StridedTensor>,
    metadata: Metadata,
    /// Values that stand in for those of the file.
    replaced: HashMap<String, Vec<f32>>,
}

type Metadata = Option<HashMap<String, String>>;

impl TensorFile {
    /// Maps a file, whose format is told from its first bytes.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        // SAFETY: the map is only read, and weight files are replaced by renaming, never rewritten in place.
        let map = unsafe { Mmap::map(&file) }.with_context(|| format!("cannot read {}", path.display()))?;
        Self::new(path.display().to_string(), Arc::new(map))
    }

    /// Reads weights that are compiled into the program.
    pub fn from_static(safetensors_bytes: &'static [u8]) -> Result<Self> {
        Self::new("the bundled model".into(), Arc::new(safetensors_bytes))
    }

    fn new(origin: String, bytes: Bytes) -> Result<Self> {
        let content = (*bytes).as_ref();
        if content.starts_with(b"version https://git-lfs") {
            bail!("{origin} is a Git LFS pointer, not the weights; run `git lfs pull` in its repository");
        }
        let (tensors, metadata) =
            read_index(content).with_context(|| format!("{origin} is damaged, cut short or not a file of weights"))?;
        Ok(Self { origin, bytes, tensors, metadata, replaced: HashMap::new() })
    }

    /// The tensors' names, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.tensors.get(name).map(|view| &view.shape[..])
    }

    /// The free-form part of a safetensors header.
    pub fn metadata(&self) -> Option<&HashMap<String, String>> {
        self.metadata.as_ref()
    }

    /// A floating-point tensor in row-major order, borrowed from the file if it lies there as aligned f32.
    pub fn read_f32(&self, name: &str) -> Result<Cow<'_, [f32]>> {
        if let Some(values) = self.replaced.get(name) {
            return Ok(values.into());
        }
        let (view, bytes) = self.find(name)?;
        Ok(match view.dtype {
            Some(Dtype::F32) => view.elements(bytes),
            Some(Dtype::F16) => view.elements::<f16>(bytes).to_f32_vec().into(),
            Some(Dtype::BF16) => view.elements::<bf16>(bytes).to_f32_vec().into(),
            Some(Dtype::F64) => view.elements::<f64>(bytes).iter().map(|&value| value as f32).collect(),
            _ => bail!("{name} in {} holds {}, not f32, f16, bf16 or f64", self.origin, view.type_name()),
        })
    }

    /// From now on, each row of the tensor reads as the mean of some rows that it had.
    pub fn mix_rows(&mut self, name: &str, rows: &[Vec<u32>]) -> Result<()> {
        let (old, mut shape) = (self.read_f32(name)?, self.find(name)?.0.shape.clone());
        let width: usize = shape.iter().skip(1).product();
        let mut values = vec![0.0; rows.len() * width];
        for (new, sources) in values.chunks_mut(width.max(1)).zip(rows) {
            for &source in sources {
                let row = old.get(source as usize * width..(source as usize + 1) * width);
                let row = row.with_context(|| format!("{name} in {} has no row {source}", self.origin))?;
                new.iter_mut().zip(row).for_each(|(new, old)| *new += old / sources.len() as f32);
            }
        }
        shape.splice(..shape.len().min(1), [rows.len()]);
        self.tensors.insert(name.into(), StridedTensor::contiguous(None, 0, shape));
        self.replaced.insert(name.into(), values);
        Ok(())
    }

    /// The tensor, if [`TensorFile::read_f32`] would borrow it.
    pub fn in_place(&self, name: &str) -> Option<InPlace> {
        let (view, bytes) = self.find(name).ok().filter(|(view, _)| view.dtype == Some(Dtype::F32))?;
        let Cow::Borrowed(values) = view.elements::<f32>(bytes) else { return None };
        let start = values.as_ptr().addr() - bytes.as_ptr().addr();
        Some(InPlace(self.bytes.clone(), start..start + size_of_val(values)))
    }

    /// An integer tensor in row-major order, all of whose values must fit.
    pub fn read_u32(&self, name: &str) -> Result<Vec<u32>> {
        let (view, bytes) = self.find(name)?;
        let values = match view.dtype {
            Some(Dtype::U32) => Ok(view.elements(bytes).into_owned()),
            Some(Dtype::I32) => view.elements::<i32>(bytes).iter().map(|&value| u32::try_from(value)).collect(),
            Some(Dtype::I64) => view.elements::<i64>(bytes).iter().map(|&value| u32::try_from(value)).collect(),
            _ => bail!("{name} in {} holds {}, not u32, i32 or i64", self.origin, view.type_name()),
        };
        values.with_context(|| format!("{name} in {} holds a value that is negative or too large", self.origin))
    }

    fn find(&self, name: &str) -> Result<(&StridedTensor, &[u8])> {
        let view = self.tensors.get(name).with_context(|| format!("{} has no tensor {name}", self.origin))?;
        Ok((view, (*self.bytes).as_ref()))
    }
}

fn read_index(bytes: &[u8]) -> Result<(BTreeMap<String, StridedTensor>, Metadata)> {
    match bytes {
        // The header's length can start with any bytes, so its opening brace is looked for first.
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => {
            let (header, index) = SafeTensors::read_metadata(bytes)?;
            let data = HEADER_LENGTH + header;
            let views = index.tensors().into_iter().map(|(name, info)| {
                (name, StridedTensor::contiguous(Some(info.dtype), data + info.data_offsets.0, info.shape.clone()))
            });
            Ok((views.collect(), index.metadata().clone()))
        }
        [b'P', b'K', ..] => Ok((torch::read_zip(bytes)?, None)),
        [pickle::PROTOCOL, ..] => Ok((torch::read_legacy(bytes)?, None)),
        _ => bail!("its {} bytes start like neither safetensors nor a PyTorch file", bytes.len()),
    }
}
