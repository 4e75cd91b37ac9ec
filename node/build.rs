//! Sets the linker's arguments for a Node addon. One of them keeps it loaded, since its threads outlive a worker.

fn main() {
    napi_build::setup();
}
