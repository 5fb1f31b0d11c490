//! What a device can do, as far as the kernels care.

use opencl3::device::Device;
use opencl3::error_codes::ClError;

use super::discovery::DeviceInfo;
use super::error::failed;
use crate::error::Error;

const NVIDIA_VENDOR_ID: u32 = 0x10de;
/// More local memory than this buys nothing.
const USEFUL_LOCAL_BYTES: usize = 160 << 10;

const PACKED_MAX_PROBE: &str = include_str!("../../../kernels/compute/packed_max.cl");

/// The longest transforms need this many work-items in a work-group.
pub(super) const FEWEST_GROUP_THREADS: usize = 64;

/// What a device lacks that the kernels need, as the rest of a sentence about it.
pub(super) fn shortfall(device: &Device) -> Result<Option<String>, ClError> {
    // These have the forms "OpenCL 1.2 ..." and "OpenCL C 1.2 ...". OpenCL 1.0 knows only the first.
    let versions = [device.version()?, device.opencl_c_version().unwrap_or_default()];
    let old = versions.iter().find_map(|text| {
        let number = text.trim_start_matches(|letter: char| !letter.is_ascii_digit()).get(..3)?;
        (number < "1.2").then_some(number)
    });
    let local_kib = device.local_mem_size()? as usize >> 10;
    let threads = device.max_work_group_size()?;
    let least_kib = Limits::PORTABLE.local_bytes >> 10;
    Ok(if let Some(number) = old {
        Some(format!("has OpenCL {number}, but 1.2 is needed"))
    } else if local_kib < least_kib {
        Some(format!("has {local_kib} KiB of local memory, but {least_kib} are needed"))
    } else if threads < FEWEST_GROUP_THREADS {
        Some(format!("takes work-groups of {threads}, but {FEWEST_GROUP_THREADS} work-items are needed"))
    } else {
        None
    })
}

/// The limits that work-groups and buffers are sized from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The local memory of one work-group.
    pub local_bytes: usize,
    /// The most work-items in a work-group, rounded down to a power of two.
    pub group_threads: usize,
    /// The largest single buffer.
    pub buffer_bytes: usize,
    /// All of the device's global memory.
    pub memory_bytes: usize,
    /// Whether `native_sin` and the like are known to be accurate to 5·10⁻⁷.
    pub native_math: bool,
    /// Whether it has NVIDIA's instruction for the higher of two pairs of 16 bits.
    pub packed_max: bool,
    /// Mesa's llvmpipe silently ends all of a work-item's loops once they have made 65,535 iterations in total.
    pub cuts_loops: bool,
}

impl Limits {
    /// What every OpenCL 1.2 GPU of interest offers.
    pub const PORTABLE: Self = Self {
        local_bytes: 32 << 10,
        group_threads: 256,
        buffer_bytes: 256 << 20,
        memory_bytes: 1 << 30,
        native_math: false,
        packed_max: false,
        cuts_loops: false,
    };

    /// The limits of a device, held to [`Self::PORTABLE`] if `portable` is set.
    /// `accepts` says whether the device's compiler accepts a source.
    pub(super) fn of(
        info: &DeviceInfo,
        portable: bool,
        accepts: impl Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let reported = Self::reported(info).map_err(failed("reading the device's limits"))?;
        if portable {
            return Ok(reported.within(Self::PORTABLE));
        }
        // NVIDIA reports 48 KiB on every card, yet takes static arrays as large as the hardware's.
        let holds = |bytes: &usize| reported.native_math && accepts(&local_memory_probe(*bytes));
        let probed = [USEFUL_LOCAL_BYTES, 96 << 10, 64 << 10].into_iter().find(holds);
        let packed_max = reported.native_math && accepts(PACKED_MAX_PROBE);
        Ok(Self { local_bytes: probed.unwrap_or(reported.local_bytes), packed_max, ..reported })
    }

    fn reported(info: &DeviceInfo) -> Result<Self, ClError> {
        let size = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        let device = &info.handle;
        let in_first_dimension = device.max_work_item_sizes()?.first().copied().unwrap_or(usize::MAX);
        let threads = device.max_work_group_size()?.min(in_first_dimension);
        Ok(Self {
            local_bytes: size(device.local_mem_size()?).min(USEFUL_LOCAL_BYTES),
            group_threads: 1 << threads.clamp(1, 1024).ilog2(),
            // Kernels index with 32 bits.
            buffer_bytes: size(device.max_mem_alloc_size()?).min(u32::MAX as usize),
            memory_bytes: size(info.memory_bytes),
            // Mesa and Apple have compilers of their own for NVIDIA's cards.
            native_math: device.vendor_id()? == NVIDIA_VENDOR_ID && info.platform.contains("NVIDIA"),
            packed_max: false,
            cuts_loops: info.name.contains("llvmpipe"),
        })
    }

    fn within(self, other: Self) -> Self {
        Self {
            local_bytes: self.local_bytes.min(other.local_bytes),
            group_threads: self.group_threads.min(other.group_threads),
            buffer_bytes: self.buffer_bytes.min(other.buffer_bytes),
            memory_bytes: self.memory_bytes.min(other.memory_bytes),
            native_math: self.native_math && other.native_math,
            packed_max: self.packed_max && other.packed_max,
            cuts_loops: self.cuts_loops || other.cuts_loops,
        }
    }
}

fn local_memory_probe(bytes: usize) -> String {
    format!("#define BYTES {bytes}\n{}", include_str!("../../../kernels/compute/probe.cl"))
}
