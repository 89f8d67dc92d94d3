//! The real binary and the real kernels, on the emulator in `emulator/`. No GPU is needed, or used.

mod devices;
mod emulated;
#[path = "../cli/lab.rs"]
pub mod lab;

#[cfg(feature = "mpi")]
mod ranks;
mod training;
