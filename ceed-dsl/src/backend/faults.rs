//! Reports the faults of operators' functions, at once or when a piece of work has ended.

use std::cell::RefCell;

use super::Device;
use crate::error::{DeviceError, Result};

thread_local! {
    /// Some while faults are held back, with the first of them.
    static HELD: RefCell<Option<Option<DeviceError>>> = const { RefCell::new(None) };
}

/// Fails if any of the [`fault`](crate::error::fault) bits is set, unless faults are held back.
pub(crate) fn report(bits: u32, element: usize) -> Result<()> {
    let Err(fault) = DeviceError::check_fault(bits, element) else {
        return Ok(());
    };
    HELD.with_borrow_mut(|held| match held {
        Some(first) => Ok(_ = first.get_or_insert(fault)),
        None => Err(fault.into()),
    })
}

/// Runs `work` to its end whatever faults it meets on `device`, and returns the first beside its result. So a rank
/// with a fault still sends all the messages that the others wait for. It waits for the device.
pub(crate) fn held_back<T>(device: &Device, work: impl FnOnce() -> Result<T>) -> Result<(T, Option<DeviceError>)> {
    struct Outer(Option<Option<DeviceError>>);
    impl Drop for Outer {
        fn drop(&mut self) {
            HELD.set(self.0.take());
        }
    }
    // Earlier work answers for its own faults.
    device.synchronize()?;
    let _outer = Outer(HELD.replace(Some(None)));
    // Even after a failure, so that no fault is left on the device for a later caller.
    let (result, waited) = (work(), device.synchronize());
    Ok((result?, waited.map(|()| HELD.take().flatten())?))
}
