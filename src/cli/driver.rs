//! Environment variables that tune a GPU driver.

/// Asks NVIDIA's driver for three connections to a card, one for each of our queues. By default it opens eight,
/// and each takes 10 ms to open and close.
///
/// # Safety
///
/// No other thread may have started.
pub unsafe fn limit_cuda_connections() {
    const VARIABLE: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    if std::env::var_os(VARIABLE).is_none() {
        // SAFETY: nothing else is using the environment.
        unsafe { std::env::set_var(VARIABLE, "3") };
    }
}
