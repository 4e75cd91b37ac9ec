//! WASI's error numbers.

use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("file error {0}")]
pub(crate) struct Errno(pub(crate) u8);

impl Errno {
    pub(crate) const ACCES: Self = Self(2);
    pub(crate) const BADF: Self = Self(8);
    pub(crate) const EXIST: Self = Self(20);
    pub(crate) const ILSEQ: Self = Self(25);
    pub(crate) const INVAL: Self = Self(28);
    pub(crate) const IO: Self = Self(29);
    pub(crate) const ISDIR: Self = Self(31);
    pub(crate) const MFILE: Self = Self(33);
    pub(crate) const NAMETOOLONG: Self = Self(37);
    pub(crate) const NOENT: Self = Self(44);
    pub(crate) const NOSPC: Self = Self(51);
    pub(crate) const NOTDIR: Self = Self(54);
    pub(crate) const NOTEMPTY: Self = Self(55);
    pub(crate) const NOTSUP: Self = Self(58);
    pub(crate) const ROFS: Self = Self(69);
    pub(crate) const SPIPE: Self = Self(70);
    pub(crate) const XDEV: Self = Self(75);
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::AlreadyExists => Self::EXIST,
            ErrorKind::CrossesDevices => Self::XDEV,
            ErrorKind::DirectoryNotEmpty => Self::NOTEMPTY,
            ErrorKind::InvalidInput => Self::INVAL,
            ErrorKind::IsADirectory => Self::ISDIR,
            ErrorKind::NotADirectory => Self::NOTDIR,
            ErrorKind::NotFound => Self::NOENT,
            ErrorKind::PermissionDenied => Self::ACCES,
            ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge | ErrorKind::StorageFull => Self::NOSPC,
            ErrorKind::ReadOnlyFilesystem => Self::ROFS,
            _ => Self::IO,
        }
    }
}
