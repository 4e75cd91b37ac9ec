//! Windmill's `postgresql` steps.

mod front_ends;
mod reading;
mod running;

use serde_json::{Value, json};

use crate::support::{PASSWORD, RealServer};

/// The resource of a server.
fn resource(server: &RealServer) -> Value {
    json!({"host": "127.0.0.1", "port": server.port, "user": "stepbox", "password": PASSWORD, "dbname": "stepbox"})
}
