//! Tests of the library and the command, linked as one program.

mod cache;
mod cases;
mod cli;
mod examples;
mod executor;
mod files;
mod imports;
mod isolation;
mod limits;
mod network;
mod secrets;
mod support;
mod tools;
