//! Requests and their outputs, which cross as tuples.

use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyBytes;
use stepbox_bindings::{Content, InputFile, Output, Request};

/// A target, a session, a code tool or connected servers.
#[pyclass(frozen)]
pub(crate) struct Handle(pub(crate) stepbox_bindings::Handle);

/// A file's name, and its bytes or its path on the host.
type FileTuple<'py> = (String, Bound<'py, PyAny>);

/// The fields of a [`Request`], in their order.
pub(crate) type RequestTuple<'py> =
    (PyBackedStr, Option<Bound<'py, Handle>>, PyBackedStr, PyBackedStr, PyBackedBytes, Option<Vec<FileTuple<'py>>>);

/// The fields of an [`Output`], in their order.
pub(crate) type OutputTuple = (String, Option<String>, Vec<Vec<u8>>, Option<Handle>);

/// A request that any thread can use. Its texts stay in Python's memory.
pub(crate) struct OwnedRequest {
    operation: PyBackedStr,
    handle: Option<stepbox_bindings::Handle>,
    payload: PyBackedStr,
    code: PyBackedStr,
    bytes: PyBackedBytes,
    files: Vec<InputFile>,
}

impl OwnedRequest {
    pub(crate) fn new(given: RequestTuple<'_>) -> PyResult<Self> {
        let (operation, handle, payload, code, bytes, files) = given;
        let handle = handle.map(|handle| handle.get().0.clone());
        let files = files.into_iter().flatten().map(input_file).collect::<PyResult<Vec<_>>>()?;
        Ok(Self { operation, handle, payload, code, bytes, files })
    }

    pub(crate) fn arrive(&self) -> Option<stepbox::Arrival> {
        self.handle.as_ref()?.arrive(&self.payload)
    }

    /// The files move into the result.
    pub(crate) fn lend(&mut self) -> Request<'_> {
        let files = std::mem::take(&mut self.files);
        Request {
            operation: &self.operation,
            handle: self.handle.as_ref(),
            payload: &self.payload,
            code: &self.code,
            bytes: &self.bytes,
            files,
        }
    }
}

fn input_file((name, content): FileTuple<'_>) -> PyResult<InputFile> {
    let content = match content.cast::<PyBytes>() {
        Ok(bytes) => Content::Bytes(bytes.as_bytes().to_vec()),
        Err(_) => Content::Path(content.extract::<std::path::PathBuf>()?),
    };
    Ok(InputFile { name, content })
}

pub(crate) fn output_tuple(output: Output) -> OutputTuple {
    (output.json, output.tagged_result, output.blobs, output.handle.map(Handle))
}
