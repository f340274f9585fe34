//! What the library says through `log`.

use std::cell::RefCell;
use std::sync::Once;

thread_local!(static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

/// Keeps each thread's warnings apart, since tests run side by side.
struct Collector;

impl log::Log for Collector {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        WARNINGS.with_borrow_mut(|warnings| warnings.push(record.args().to_string()));
    }

    fn flush(&self) {}
}

/// The result of `action`, and the warnings that it logged on this thread.
///
/// # Panics
/// If the process has another logger.
pub fn warnings_of<T>(action: impl FnOnce() -> T) -> (T, Vec<String>) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&Collector).expect("another logger is installed");
        log::set_max_level(log::LevelFilter::Warn);
    });
    WARNINGS.take();
    (action(), WARNINGS.take())
}
