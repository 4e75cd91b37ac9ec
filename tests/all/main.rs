//! Tests of the library and the command, linked as one program.

mod alone;
mod cache;
mod cases;
mod cli;
mod durable;
mod examples;
mod executor;
mod files;
mod flows;
mod imports;
mod isolation;
mod limits;
mod network;
mod replay;
mod saved_cases;
mod quotes;
mod secrets;
mod stubs;
mod support;
mod tools;
mod validate;
