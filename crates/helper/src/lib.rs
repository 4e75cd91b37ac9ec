//! Runs work that has no limits of its own, such as parsing and compiling, in a helper process that has.
//!
//! A fork that goes on without executing a program inherits the locks that other threads hold, so it is not
//! safe inside a host such as Python or Node. A library has no program of its own either. So the helper is
//! the host's program, executed anew, in which a [`job!`] takes over before `main` is reached. Where stepbox
//! is a shared library, that is preloaded into it.
//! This crate is internal to stepbox and makes no promise of stability.

mod child;
mod parent;
mod protocol;

pub use child::serve_if_asked;
pub use parent::run;
pub use protocol::{Bounds, Job, STACK_BYTES, Stopped};

/// Defines the static `$name`, a [`Job`] that turns bytes into bytes by `$work`.
#[macro_export]
macro_rules! job {
    ($name:ident, $work:expr) => {
        static $name: $crate::Job = $crate::Job {
            name: concat!(module_path!(), "::", stringify!($name), " ", env!("CARGO_PKG_VERSION")),
            work: $work,
            constructor: {
                extern "C" fn constructor() {
                    $crate::serve_if_asked(&$name);
                }
                #[allow(unsafe_code, reason = "only a constructor runs before the main function of any host")]
                #[used]
                #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
                #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
                static CONSTRUCTOR: extern "C" fn() = constructor;
                &CONSTRUCTOR
            },
        };
    };
}
