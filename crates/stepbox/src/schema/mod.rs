//! Checks values against JSON Schemas, and against the looser schemas of forms.

mod form;
mod piecewise;
mod validator;

pub(crate) use self::form::Form;
pub(crate) use self::validator::Validator;
