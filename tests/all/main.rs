//! Tests of the library and the command, linked as one program.

mod agents;
mod alone;
mod batch;
mod cache;
mod cases;
mod cli;
mod durable;
mod examples;
mod executor;
mod files;
mod flow_properties;
mod flows;
mod gate;
mod imports;
mod isolation;
mod limits;
mod nats;
mod network;
mod quotes;
mod replay;
mod saved_cases;
mod secrets;
mod stubs;
mod support;
mod tools;
mod validate;
