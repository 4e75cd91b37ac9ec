//! What an operation gives back to the guest.

use bytes::Bytes;

pub(super) enum Returned {
    Number(i64),
    Bytes(Bytes),
}
