//! The Python module. It turns objects into requests, and the commands' JSON into objects.

mod call;
mod data;
mod documents;
mod model;
mod training;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::call::{Error, UsageError};
    #[pymodule_export]
    use super::documents::{cite, text};
    #[pymodule_export]
    use super::model::{Model, load};
    #[pymodule_export]
    use super::training::{distill, pretrain, resume, train};

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn command(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| crate::cli::main(words))
    }

    /// Says how a background process is started.
    #[pyfunction]
    fn set_program(interpreter: OsString, script: OsString) {
        crate::run::PROGRAM.get_or_init(|| (interpreter, script));
    }
}
