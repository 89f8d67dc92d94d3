//! The driver's objects, each freed when it is dropped: a stream, memory on both sides, and events.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, ensure};
use bytemuck::Pod;
use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUresult};

use crate::ops::OutOfMemory;

/// A place in the GPU's memory; zero for none.
pub type Address = u64;

pub fn checked(result: CUresult) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(OutOfMemory.into()),
        other => {
            let error = DriverError(other);
            Err(anyhow!("{} ({other:?})", error.error_string().unwrap_or(c"the GPU failed").to_string_lossy()))
        }
    }
}

/// What `call` writes to the place it is given.
///
/// # Safety
/// It must write there whenever it succeeds.
pub unsafe fn made<T>(call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    checked(call(value.as_mut_ptr()))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { value.assume_init() })
}

/// The card of this process: the ranks of a machine take those that they see in turn.
pub fn card() -> Result<sys::CUdevice> {
    // SAFETY: each call writes one number.
    unsafe {
        let count = made(|count| sys::cuDeviceGetCount(count))?;
        made(|device| sys::cuDeviceGet(device, crate::ranks::world().local() as i32 % count.max(1)))
    }
}

/// Makes the GPU's context current on this thread. A model moves between threads, so every use starts here.
pub fn enter() -> Result<()> {
    static CONTEXT: OnceLock<usize> = OnceLock::new();
    thread_local!(static IS_CURRENT: Cell<bool> = const { Cell::new(false) });
    if IS_CURRENT.get() {
        return Ok(());
    }
    // SAFETY: the driver is initialised before anything here is used, and the context is kept for good.
    unsafe {
        let retained = match CONTEXT.get() {
            Some(&context) => context,
            None => card().and_then(|card| made(|context| sys::cuDevicePrimaryCtxRetain(context, card)))? as usize,
        };
        checked(sys::cuCtxSetCurrent(*CONTEXT.get_or_init(|| retained) as sys::CUcontext))?;
    }
    IS_CURRENT.set(true);
    Ok(())
}

/// A queue of work for the GPU, with the pool that its memory comes from.
pub struct Stream {
    stream: sys::CUstream,
    pool: sys::CUmemoryPool,
}

// SAFETY: the driver lets any thread use its handles.
unsafe impl Send for Stream {}
// SAFETY: and several at once.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new() -> Result<Arc<Self>> {
        let card = enter().and_then(|()| card())?;
        // SAFETY: each call writes or reads one value of the type that the driver documents.
        unsafe {
            // Otherwise the pool would give its memory back at every wait, and ask for it again.
            let (pool, mut keep) = (made(|pool| sys::cuDeviceGetDefaultMemPool(pool, card))?, u64::MAX);
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            checked(sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut keep).cast()))?;
            let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
            Ok(Arc::new(Self { stream: made(|stream| sys::cuStreamCreate(stream, flags))?, pool }))
        }
    }

    pub fn handle(&self) -> Result<sys::CUstream> {
        enter().map(|()| self.stream)
    }

    /// Holds its later work until another stream has come to `event`.
    pub fn follow(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        checked(unsafe { sys::cuStreamWaitEvent(self.handle()?, event.0, 0) })
    }

    /// An event after the work queued so far.
    pub fn mark(&self) -> Result<Event> {
        let stream = self.handle()?;
        // SAFETY: the first call writes one handle, and the second is given live ones.
        unsafe {
            let flags = sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32;
            let event = Event(made(|event| sys::cuEventCreate(event, flags))?);
            checked(sys::cuEventRecord(event.0, stream)).map(|()| event)
        }
    }

    /// Its contents are undefined.
    pub fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Allocation> {
        let stream = self.handle()?;
        // SAFETY: it writes the address.
        let address = unsafe { made(|address| sys::cuMemAllocAsync(address, bytes.max(1), stream))? };
        Ok(Allocation { address, bytes, stream: self.clone() })
    }

    /// Waits for all work, and gives the pool's spare memory back to the driver.
    pub fn release_memory(&self) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { checked(sys::cuStreamSynchronize(self.handle()?)).and(checked(sys::cuMemPoolTrimTo(self.pool, 0))) }
    }
}

// A failure in any of these drops means that the GPU has faulted, which the next use of it reports.
impl Drop for Stream {
    fn drop(&mut self) {
        self.release_memory().ok();
        // SAFETY: nothing uses it after this.
        unsafe { sys::cuStreamDestroy_v2(self.stream) };
    }
}

/// A place in a stream's work.
pub struct Event(sys::CUevent);

// SAFETY: the driver lets any thread use its handles.
unsafe impl Send for Event {}

impl Event {
    pub fn wait(&self) -> Result<()> {
        enter()?;
        // SAFETY: the handle is live.
        checked(unsafe { sys::cuEventSynchronize(self.0) })
    }

    pub fn seconds_since(&self, earlier: &Self) -> Result<f64> {
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult;
        self.wait()?;
        // SAFETY: that is its type. cudarc knows only a later form, which drivers before CUDA 12.8 lack.
        let milliseconds = unsafe {
            let elapsed = sys::culib().get::<Elapsed>(b"cuEventElapsedTime")?;
            made(|milliseconds| elapsed(milliseconds, earlier.0, self.0))?
        };
        Ok(f64::from(milliseconds) / 1e3)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps it for as long as queued work needs it.
        enter().map(|()| unsafe { sys::cuEventDestroy_v2(self.0) }).ok();
    }
}

/// Memory on the GPU. Dropping it frees it for work that is queued later, so nothing has to wait.
pub struct Allocation {
    address: Address,
    bytes: usize,
    stream: Arc<Stream>,
}

impl Allocation {
    pub fn address(&self) -> Address {
        self.address
    }

    /// The address of `bytes` bytes at `offset`, provided that the block has them.
    pub fn part(&self, offset: usize, bytes: usize) -> Result<Address> {
        ensure!(offset.saturating_add(bytes) <= self.bytes, "{bytes} bytes at {offset} overrun {}", self.bytes);
        Ok(self.address + offset as Address)
    }

    /// Waits for all the work before it.
    pub fn download<T: Pod>(&self, offset: usize, count: usize) -> Result<Vec<T>> {
        let (mut values, stream) = (bytemuck::zeroed_vec::<T>(count), self.stream.handle()?);
        let bytes = size_of_val(&values[..]);
        // SAFETY: both sides are that long, and `values` outlives the copy.
        unsafe {
            checked(sys::cuMemcpyDtoHAsync_v2(values.as_mut_ptr().cast(), self.part(offset, bytes)?, bytes, stream))?;
            checked(sys::cuStreamSynchronize(stream))?;
        }
        Ok(values)
    }

    pub fn clear(&self) -> Result<()> {
        // SAFETY: the block is that long.
        checked(unsafe { sys::cuMemsetD8Async(self.address, 0, self.bytes, self.stream.handle()?) })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it was allocated on this stream, which has all the work that uses it.
        self.stream.handle().map(|stream| unsafe { sys::cuMemFreeAsync(self.address, stream) }).ok();
    }
}

/// Host memory that the GPU copies to or from while the host goes on.
pub struct Pinned {
    start: *mut u8,
    bytes: usize,
    /// Follows the latest copy of those that [`Pinned::wait`] waits for.
    event: Option<Event>,
    stream: Arc<Stream>,
}

// SAFETY: it owns its memory, and the driver lets any thread use its handles.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(stream: &Arc<Stream>, bytes: usize) -> Result<Self> {
        enter()?;
        // SAFETY: it writes the address. The memory is zeroed, so that `receive` never reads it uninitialised.
        unsafe {
            let start = made(|start| sys::cuMemHostAlloc(start, bytes, 0))?.cast::<u8>();
            start.write_bytes(0, bytes);
            Ok(Self { start, bytes, event: None, stream: stream.clone() })
        }
    }

    /// Puts `bytes` at `offset`, and queues their copy to `target`.
    ///
    /// # Safety
    /// No earlier copy from that part may still be under way, and `target` must have room.
    pub unsafe fn upload(&mut self, offset: usize, bytes: &[u8], target: Address) -> Result<()> {
        assert!(offset + bytes.len() <= self.bytes);
        // SAFETY: the part lies within the allocation, and is the caller's to write.
        unsafe {
            let part = self.start.add(offset);
            part.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            checked(sys::cuMemcpyHtoDAsync_v2(target, part.cast(), bytes.len(), self.stream.handle()?))
        }
    }

    /// Queues a copy from `source` that fills it, for [`Pinned::receive`].
    pub fn request(&mut self, source: &Allocation) -> Result<()> {
        let source = source.part(0, self.bytes)?;
        // SAFETY: both are that long, and this one is not read or freed before the copy has ended.
        checked(unsafe { sys::cuMemcpyDtoHAsync_v2(self.start.cast(), source, self.bytes, self.stream.handle()?) })?;
        self.mark()
    }

    pub fn receive<T: Pod>(&mut self) -> Result<T> {
        assert_eq!(size_of::<T>(), self.bytes);
        self.wait()?;
        // SAFETY: the copy has ended, and any bytes make a `T`.
        Ok(unsafe { self.start.cast::<T>().read_unaligned() })
    }

    /// Marks the work queued so far as what [`Pinned::wait`] waits for.
    pub fn mark(&mut self) -> Result<()> {
        self.stream.mark().map(|event| self.event = Some(event))
    }

    pub fn wait(&mut self) -> Result<()> {
        self.event.as_ref().map_or(Ok(()), Event::wait)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.mark().and_then(|()| self.wait()).ok();
        // SAFETY: no copy is under way any more.
        unsafe { sys::cuMemFreeHost(self.start.cast()) };
    }
}
