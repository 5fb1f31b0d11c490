//! What a GPU driver is told through the environment.

/// NVIDIA's driver opens eight channels to a card unless it is told otherwise, and each takes 10 ms to
/// open and close. We have two queues.
///
/// # Safety
///
/// No other thread may have started.
pub unsafe fn limit_cuda_connections() {
    const CHANNELS: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    if std::env::var_os(CHANNELS).is_none() {
        // SAFETY: nothing else is using the environment.
        unsafe { std::env::set_var(CHANNELS, "2") };
    }
}
