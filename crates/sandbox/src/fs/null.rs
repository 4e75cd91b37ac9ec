//! `/dev/null`, to which programs send output that they do not want.

use bytes::Bytes;

use super::{File, Kind, Metadata, Result};

pub(super) const PATH: &str = "/dev/null";

pub(super) struct NullDevice;

impl File for NullDevice {
    fn metadata(&self) -> Result<Metadata> {
        Ok(Metadata::virtual_entry(Kind::Other, PATH, 0, true))
    }

    fn read_at(&self, _offset: u64, _length: usize) -> Result<Bytes> {
        Ok(Bytes::new())
    }

    fn write_at(&self, _offset: u64, _data: &[u8]) -> Result<()> {
        Ok(())
    }
}
