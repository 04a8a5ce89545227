//! Runs a job without the GIL, while the calling thread listens for Ctrl-C and reports progress.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::Duration;

use flipfit::{Error, Hardware};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// The process that first ran a job. Its threads and its GPU do not survive a fork.
static OWNER: OnceLock<u32> = OnceLock::new();

pub fn raise(error: Error) -> PyErr {
    let message = flipfit::command::error_with_keywords(&error);
    match error {
        _ if error.is_bad_input() => PyValueError::new_err(message),
        _ if error.is_interruption() => PyKeyboardInterrupt::new_err(message),
        Error::Write { .. } => PyOSError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// A panic as an ordinary exception. PyO3's own cannot be pickled, so a Dask client would wait for it for ever.
pub fn crashed(panic: Box<dyn std::any::Any + Send>) -> PyErr {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("flipfit has a bug: {}", message.unwrap_or("it panicked")))
}

pub fn wait<T: Send>(
    py: Python,
    hardware: &Hardware,
    progress: Option<&Bound<PyAny>>,
    job: impl FnOnce(&mut dyn FnMut(f64)) -> flipfit::Result<T> + Send,
) -> PyResult<T> {
    if *OWNER.get_or_init(std::process::id) != std::process::id() {
        return Err(PyRuntimeError::new_err(
            "flipfit was used before this process was forked: start processes with the \"spawn\" method",
        ));
    }
    let (done, (running, ended)) = (AtomicU64::new(0), mpsc::channel::<()>());
    let ended = Mutex::new(ended);
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let _running = running;
            hardware.limit_threads();
            job(&mut |share| done.store(share.to_bits(), Ordering::Relaxed))
        });
        let still_running = || {
            ended.lock().is_ok_and(|ended| {
                ended.recv_timeout(Duration::from_millis(50)) == Err(mpsc::RecvTimeoutError::Timeout)
            })
        };
        let mut listened = Ok(());
        while listened.is_ok() && py.detach(still_running) {
            let share = f64::from_bits(done.load(Ordering::Relaxed));
            listened = py
                .check_signals()
                .and_then(|()| progress.map_or(Ok(()), |progress| progress.call1((share,)).map(drop)));
        }
        if listened.is_err() {
            hardware.interrupt.raise();
        }
        let result = py.detach(|| worker.join()).map_err(crashed)?;
        for note in crate::notes(&hardware.notes.take()) {
            py.import("warnings")?.call_method1("warn", (note,))?;
        }
        match (listened, result) {
            // The job's own error says what it has saved.
            (Err(signal), Err(error))
                if signal.is_instance_of::<PyKeyboardInterrupt>(py) && error.is_interruption() =>
            {
                Err(raise(error))
            }
            (listened, result) => listened.and(result.map_err(raise)),
        }
    })
}
