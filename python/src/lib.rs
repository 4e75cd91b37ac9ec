//! The native part of the Python package: `stepbox-bindings` behind PyO3. `stepbox/_native.pyi` describes it, and the
//! rest of the package gives it a Python shape.

mod engine;
mod failure;
mod model;
mod options;
mod request;
mod wording;

use std::ffi::OsString;
use std::process::ExitCode;

use pyo3::prelude::*;

/// The `stepbox` command.
#[pyfunction]
fn command(py: Python<'_>, args: Vec<OsString>) -> u8 {
    let code = py.detach(|| stepbox_cli::run(args));
    (0..=u8::MAX).find(|number| ExitCode::from(*number) == code).unwrap_or(1)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<engine::Engine>()?;
    module.add_class::<engine::Task>()?;
    module.add_class::<options::Options>()?;
    module.add_class::<options::Reply>()?;
    module.add_class::<request::Handle>()?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(model::model_text, module)?)?;
    module.add_function(wrap_pyfunction!(model::tool_spec, module)?)?;
    module.add_function(wrap_pyfunction!(model::tool_arguments, module)?)?;
    module.add("Failure", module.py().get_type::<failure::Failure>())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))
}
