//! The number formats of activations on a GPU.

use std::borrow::Cow;

use cudarc::cublaslt::sys::cudaDataType;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;
use half::{bf16, f16};

use crate::settings::Precision;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumberFormat {
    Bf16,
    Fp16,
    F32,
}

impl NumberFormat {
    pub fn precision(self) -> Precision {
        [Precision::Bf16, Precision::Fp16, Precision::F32][self as usize]
    }

    pub fn data_type(self) -> cudaDataType {
        [cudaDataType::CUDA_R_16BF, cudaDataType::CUDA_R_16F, cudaDataType::CUDA_R_32F][self as usize]
    }

    pub fn bytes(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }

    pub fn encode(self, values: &[f32]) -> Cow<'_, [u8]> {
        match self {
            Self::Bf16 => bytemuck::cast_slice(&Vec::<bf16>::from_f32_slice(values)).to_vec().into(),
            Self::Fp16 => bytemuck::cast_slice(&Vec::<f16>::from_f32_slice(values)).to_vec().into(),
            Self::F32 => bytemuck::cast_slice(values).into(),
        }
    }

    /// Widens values that came from the device as they lay there.
    pub fn decode(self, words: Vec<f32>) -> Vec<f32> {
        match self {
            Self::Bf16 => bytemuck::cast_slice::<_, bf16>(&words).to_f32_vec(),
            Self::Fp16 => bytemuck::cast_slice::<_, f16>(&words).to_f32_vec(),
            Self::F32 => words,
        }
    }

    /// The compiled kernels.
    pub fn image(self) -> &'static [u8] {
        #[repr(C, align(16))]
        struct Image<Bytes: ?Sized>(Bytes);
        static IMAGES: [&Image<[u8]>; 3] = [
            &Image(*include_bytes!(concat!(env!("OUT_DIR"), "/bf16.fatbin"))),
            &Image(*include_bytes!(concat!(env!("OUT_DIR"), "/fp16.fatbin"))),
            &Image(*include_bytes!(concat!(env!("OUT_DIR"), "/f32.fatbin"))),
        ];
        &IMAGES[self as usize].0
    }
}
