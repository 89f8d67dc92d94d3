//! Launching kernels by name.

use std::collections::hash_map::Entry;
use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use cudarc::driver::sys;
use foldhash::HashMap;

use super::driver::{Address, Allocation, Stream, checked, enter, made};
use super::format::NumberFormat;

/// The threads of a block, where a kernel's source names no other number.
pub const THREADS: usize = 256;

/// A kernel's parameter. Each starts a word of its own, of which a 32-bit parameter reads the low half.
pub trait Argument {
    fn pack(&self, words: &mut Vec<u64>);
}

pub type KernelArguments<'a> = &'a [&'a dyn Argument];

impl Argument for Address {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(*self);
    }
}

impl Argument for usize {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(*self as u64);
    }
}

impl Argument for f32 {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(self.to_bits().into());
    }
}

impl Argument for Allocation {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(self.address());
    }
}

/// A null pointer for none.
impl<A: Argument> Argument for Option<&A> {
    fn pack(&self, words: &mut Vec<u64>) {
        match self {
            Some(argument) => argument.pack(words),
            None => words.push(0),
        }
    }
}

/// Two 32-bit fields of a struct.
pub fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

pub struct Launcher {
    stream: Arc<Stream>,
    format: NumberFormat,
    module: usize,
    functions: HashMap<&'static str, usize>,
}

impl Launcher {
    pub fn new(stream: &Arc<Stream>, format: NumberFormat) -> Result<Self> {
        // Loaded once and for good, since a driver may have to compile them.
        static MODULES: Mutex<[usize; 3]> = Mutex::new([0; 3]);
        let module = &mut MODULES.lock().unwrap_or_else(PoisonError::into_inner)[format as usize];
        if *module == 0 {
            enter()?;
            // SAFETY: the image is what nvcc made.
            let loaded = unsafe { made(|module| sys::cuModuleLoadData(module, format.image().as_ptr().cast())) };
            *module = loaded.context("the driver cannot load the kernels; it may be older than the toolkit")? as usize;
        }
        Ok(Self { stream: stream.clone(), format, module: *module, functions: HashMap::default() })
    }

    /// Queues `blocks` of `threads`.
    ///
    /// # Safety
    /// The arguments must be those that the kernel's source lists, in its order, and all that the kernel reads or
    /// writes with them over this grid must lie in live blocks.
    pub unsafe fn launch(
        &mut self,
        kernel: &'static str,
        blocks: [usize; 2],
        threads: usize,
        arguments: KernelArguments,
    ) -> Result<()> {
        let stream = self.stream.handle()?;
        let function = match self.functions.entry(kernel) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => {
                let (name, module) = (CString::new(format!("{kernel}_{}", self.format.precision()))?, self.module);
                // SAFETY: the module is never unloaded.
                *place.insert(
                    unsafe { made(|found| sys::cuModuleGetFunction(found, module as _, name.as_ptr()))? } as usize
                )
            }
        };
        let (mut words, mut starts) = (Vec::with_capacity(24), Vec::with_capacity(arguments.len()));
        for argument in arguments {
            starts.push(words.len());
            argument.pack(&mut words);
        }
        // The driver needs no end mark; the emulator counts by it.
        let places = starts.into_iter().map(|start| words[start..].as_ptr()).chain([std::ptr::null()]);
        let mut places: Vec<_> = places.collect();
        let ([x, y], threads, no_extra) = (blocks.map(|count| count as u32), threads as u32, std::ptr::null_mut());
        // SAFETY: the driver copies the arguments before it returns, and the caller answers for what they are.
        let result = unsafe {
            sys::cuLaunchKernel(function as _, x, y, 1, threads, 1, 1, 0, stream, places.as_mut_ptr().cast(), no_extra)
        };
        checked(result).with_context(|| format!("cannot launch {kernel}"))
    }

    /// Queues a kernel whose threads take eight of `elements` each.
    ///
    /// # Safety
    /// As for [`Launcher::launch`].
    pub unsafe fn launch_flat(
        &mut self,
        kernel: &'static str,
        elements: usize,
        arguments: KernelArguments,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch(kernel, [elements.div_ceil(8 * THREADS), 1], THREADS, arguments) }
    }
}
