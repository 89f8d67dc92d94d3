//! NCCL, which is looked for only when several ranks train on GPUs.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use cudarc::driver::sys::CUstream;
use libloading::Library;

use super::driver::{Address, Stream, enter};
use crate::ranks::Ranks;

// As in nccl.h.
const UINT8: c_int = 1;
const FLOAT32: c_int = 7;
const SUM: c_int = 0;
type Handle = *mut c_void;
#[repr(C)]
struct UniqueId([u8; 128]);

fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: loading it runs only NVIDIA's own start-up code.
    let library = LIBRARY.get_or_init(|| unsafe { Library::new("libnccl.so.2") }.ok());
    library.as_ref().context("NCCL was not found; add the folder of libnccl.so.2 to LD_LIBRARY_PATH")
}

fn checked(status: c_int) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: that is its type, and it returns a string that lasts.
    let text = unsafe {
        CStr::from_ptr(library()?.get::<unsafe extern "C" fn(c_int) -> *const c_char>(b"ncclGetErrorString")?(status))
    };
    Err(anyhow!(
        "NCCL failed: {}; each rank needs a GPU of its own, and NCCL_DEBUG=WARN says more",
        text.to_string_lossy()
    ))
}

/// Calls a function of NCCL, given with the types of its parameters.
macro_rules! call {
    ($name:ident($($argument:expr => $kind:ty),*)) => {
        checked(library()?.get::<unsafe extern "C" fn($($kind),*) -> c_int>(stringify!($name))?($($argument),*))
    };
}

pub struct Communicator(Handle);

// SAFETY: any one thread at a time may use it.
unsafe impl Send for Communicator {}

impl Communicator {
    /// All ranks call it together.
    pub fn new(ranks: &Ranks) -> Result<Self> {
        let (mut id, mut handle) = (UniqueId([0; 128]), std::ptr::null_mut());
        library().and(enter())?;
        if ranks.rank == 0 {
            // SAFETY: it writes one id.
            unsafe { call!(ncclGetUniqueId(&raw mut id => *mut UniqueId))? };
        }
        let ids = ranks.gather_slices(&id.0)?;
        id.0.copy_from_slice(&ids[0]);
        let (count, rank) = (ranks.count as c_int, ranks.rank as c_int);
        // SAFETY: it writes one handle.
        ranks.in_lockstep(|| unsafe {
            call!(ncclCommInitRank(&raw mut handle => *mut Handle, count => c_int, id => UniqueId, rank => c_int))
        })?;
        ensure!(!handle.is_null(), "NCCL gave no communicator");
        Ok(Self(handle))
    }

    /// Queues the replacing of `count` values in f32 by their sums.
    ///
    /// # Safety
    /// They must be there, and stay so until the stream has done this.
    pub unsafe fn sum(&mut self, values: Address, count: usize, stream: &Stream) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            call!(ncclAllReduce(
                values => Address, values => Address, count => usize, FLOAT32 => c_int, SUM => c_int,
                self.0 => Handle, stream.handle()? => CUstream
            ))
        }
    }

    /// Queues the copying of each part, given by its address, its bytes and its owner, to the other ranks.
    ///
    /// # Safety
    /// As for [`Communicator::sum`].
    pub unsafe fn broadcast(&mut self, parts: &[(Address, usize, usize)], stream: &Stream) -> Result<()> {
        let stream = stream.handle()?;
        // SAFETY: the caller's promise.
        unsafe {
            call!(ncclGroupStart())?;
            for &(address, bytes, owner) in parts {
                call!(ncclBroadcast(
                    address => Address, address => Address, bytes => usize, UINT8 => c_int, owner as c_int => c_int,
                    self.0 => Handle, stream => CUstream
                ))?;
            }
            call!(ncclGroupEnd())
        }
    }

    /// Unlike destroying, aborting does not wait for a rank that has failed.
    fn abort(&mut self) -> Result<()> {
        enter()?;
        // SAFETY: it is called once, when nothing else will use the handle.
        unsafe { call!(ncclCommAbort(self.0 => Handle)) }
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        self.abort().ok();
    }
}
