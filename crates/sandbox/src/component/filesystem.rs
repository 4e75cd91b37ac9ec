//! `wasi:filesystem` on the same view of files that scripts get, with the same quotas.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::component::Resource;
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream,
    ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, FsError, FsResult, InputStream, OutputStream, Pollable, StreamError, StreamResult,
};

use super::ComponentState;
use super::output::{MAX_WRITE, write_permitted_zeroes};
use crate::fs::{self, Errno, File, FileSystem, Kind, Listing, MAX_OPEN_FILES, MAX_TRANSFER, Metadata, OpenOptions};

type Fd = Resource<Descriptor>;

/// Held in the resource table under the number of a descriptor or entry stream. Each clone of
/// `_counted` stands for one open file or listing.
struct Opened<T> {
    item: T,
    _counted: Arc<()>,
}

#[derive(Clone)]
enum Node {
    File(Arc<dyn File>),
    Directory(String),
}

impl From<Errno> for FsError {
    fn from(errno: Errno) -> Self {
        error_code(errno).into()
    }
}

fn error_code(errno: Errno) -> ErrorCode {
    match errno {
        Errno::ACCES => ErrorCode::Access,
        Errno::BADF => ErrorCode::BadDescriptor,
        Errno::EXIST => ErrorCode::Exist,
        Errno::INVAL => ErrorCode::Invalid,
        Errno::ISDIR => ErrorCode::IsDirectory,
        Errno::MFILE => ErrorCode::InsufficientMemory,
        Errno::NAMETOOLONG => ErrorCode::NameTooLong,
        Errno::NOENT => ErrorCode::NoEntry,
        Errno::NOSPC => ErrorCode::InsufficientSpace,
        Errno::NOTDIR => ErrorCode::NotDirectory,
        Errno::NOTEMPTY => ErrorCode::NotEmpty,
        Errno::NOTSUP => ErrorCode::Unsupported,
        Errno::ROFS => ErrorCode::ReadOnly,
        Errno::XDEV => ErrorCode::CrossDevice,
        _ => ErrorCode::Io,
    }
}

fn descriptor_type(kind: Kind) -> DescriptorType {
    match kind {
        Kind::File => DescriptorType::RegularFile,
        Kind::Directory => DescriptorType::Directory,
        Kind::Link => DescriptorType::SymbolicLink,
        Kind::Other => DescriptorType::Unknown,
    }
}

fn describe(metadata: Metadata) -> DescriptorStat {
    let time = Some(Datetime { seconds: metadata.modified.max(0) as u64, nanoseconds: 0 });
    DescriptorStat {
        type_: descriptor_type(metadata.kind),
        link_count: 1,
        size: metadata.size,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    }
}

impl ComponentState {
    fn files(&self) -> &FileSystem {
        self.files.get_or_init(|| self.run.file_system(Vec::new()))
    }

    fn counted<T>(&self, item: T) -> FsResult<Opened<T>> {
        if Arc::strong_count(&self.open_files) > MAX_OPEN_FILES {
            return Err(Errno::MFILE.into());
        }
        Ok(Opened { item, _counted: self.open_files.clone() })
    }

    fn hold<T: Send + 'static, R: 'static>(&mut self, item: T) -> FsResult<Resource<R>> {
        let opened = self.counted(item)?;
        Ok(Resource::new_own(self.table.push(opened)?.rep()))
    }

    fn node(&self, fd: &Fd) -> FsResult<&Node> {
        Ok(&self.table.get(&Resource::<Opened<Node>>::new_borrow(fd.rep()))?.item)
    }

    fn file(&self, fd: &Fd) -> FsResult<Arc<dyn File>> {
        let Node::File(file) = self.node(fd)? else { return Err(Errno::ISDIR.into()) };
        Ok(file.clone())
    }

    fn path(&self, fd: &Fd, path: &str) -> FsResult<String> {
        let Node::Directory(base) = self.node(fd)? else { return Err(Errno::NOTDIR.into()) };
        Ok(fs::resolve(base, if path.is_empty() { "." } else { path })?)
    }

    fn metadata(&self, fd: &Fd) -> FsResult<Metadata> {
        Ok(match self.node(fd)? {
            Node::File(file) => file.metadata(),
            Node::Directory(path) => self.files().metadata(path, true),
        }?)
    }

    fn metadata_at(&self, fd: &Fd, flags: PathFlags, path: &str) -> FsResult<Metadata> {
        Ok(self.files().metadata(&self.path(fd, path)?, flags.contains(PathFlags::SYMLINK_FOLLOW))?)
    }

    fn stream(&self, fd: &Fd, position: Option<u64>) -> FsResult<Box<FileStream>> {
        Ok(Box::new(FileStream { file: self.counted(self.file(fd)?)?, position }))
    }
}

impl preopens::Host for ComponentState {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        Ok(vec![(self.hold(Node::Directory("/".to_owned()))?, "/".to_owned())])
    }
}

impl types::Host for ComponentState {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().copied().map(error_code))
    }
}

impl types::HostDescriptor for ComponentState {
    async fn advise(&mut self, _: Fd, _offset: u64, _length: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    async fn sync(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(DescriptorFlags::READ
            | match self.metadata(&fd)? {
                Metadata { kind: Kind::Directory, .. } => DescriptorFlags::MUTATE_DIRECTORY,
                Metadata { writable: true, .. } => DescriptorFlags::WRITE,
                _ => DescriptorFlags::empty(),
            })
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(descriptor_type(self.metadata(&fd)?.kind))
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        Ok(self.file(&fd)?.set_length(size)?)
    }

    async fn set_times(&mut self, _: Fd, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        Ok(())
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        _: NewTimestamp,
        _: NewTimestamp,
    ) -> FsResult<()> {
        self.metadata_at(&fd, flags, &path).map(drop)
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = self.file(&fd)?.read_at(offset, length.min(MAX_TRANSFER as u64) as usize)?;
        let at_end = bytes.is_empty() && length > 0;
        Ok((bytes.into(), at_end))
    }

    async fn write(&mut self, fd: Fd, data: Vec<u8>, offset: u64) -> FsResult<u64> {
        let data = &data[..data.len().min(MAX_TRANSFER)];
        self.file(&fd)?.write_at(offset, data)?;
        Ok(data.len() as u64)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let listing = self.files().open_listing(&self.path(&fd, ".")?)?;
        self.hold(listing)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.files().make_directory(&self.path(&fd, &path)?)?)
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        self.metadata(&fd).map(describe)
    }

    async fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        self.metadata_at(&fd, flags, &path).map(describe)
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, _: String) -> FsResult<()> {
        Err(Errno::NOTSUP.into())
    }

    async fn symlink_at(&mut self, _: Fd, _: String, _: String) -> FsResult<()> {
        Err(Errno::NOTSUP.into())
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        _: PathFlags,
        path: String,
        how: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        let path = self.path(&fd, &path)?;
        let options = OpenOptions {
            write: access.contains(DescriptorFlags::WRITE),
            create: how.contains(OpenFlags::CREATE),
            exclusive: how.contains(OpenFlags::EXCLUSIVE),
            truncate: how.contains(OpenFlags::TRUNCATE),
        };
        let file = self.files().open_file_or_directory(&path, options, how.contains(OpenFlags::DIRECTORY))?;
        self.hold(file.map_or(Node::Directory(path), Node::File))
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        Ok(self.table.delete(Resource::<Opened<Node>>::new_own(fd.rep())).map(drop)?)
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        Ok(self.files().read_link(&self.path(&fd, &path)?)?)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.files().remove(&self.path(&fd, &path)?, true)?)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        Ok(self.files().remove(&self.path(&fd, &path)?, false)?)
    }

    async fn rename_at(&mut self, from_fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        Ok(self.files().rename(&self.path(&from_fd, &from)?, &self.path(&to_fd, &to)?)?)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream: DynInputStream = self.stream(&fd, Some(offset))?;
        Ok(self.table.push(stream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        let stream: DynOutputStream = self.stream(&fd, Some(offset))?;
        Ok(self.table.push(stream)?)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let stream: DynOutputStream = self.stream(&fd, None)?;
        Ok(self.table.push(stream)?)
    }

    async fn is_same_object(&mut self, left: Fd, right: Fd) -> wasmtime::Result<bool> {
        Ok(matches!((self.metadata(&left), self.metadata(&right)), (Ok(left), Ok(right)) if left.inode == right.inode))
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(MetadataHashValue { lower: self.metadata(&fd)?.inode, upper: 0 })
    }

    async fn metadata_hash_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        Ok(MetadataHashValue { lower: self.metadata_at(&fd, flags, &path)?.inode, upper: 0 })
    }
}

impl types::HostDirectoryEntryStream for ComponentState {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing = &mut self.table.get_mut(&Resource::<Opened<Listing>>::new_borrow(stream.rep()))?.item;
        Ok(listing.next().map(|(name, kind)| DirectoryEntry { type_: descriptor_type(kind), name }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        Ok(self.table.delete(Resource::<Opened<Listing>>::new_own(stream.rep())).map(drop)?)
    }
}

struct FileStream {
    file: Opened<Arc<dyn File>>,
    /// `None` appends.
    position: Option<u64>,
}

fn stream_error(errno: Errno) -> StreamError {
    StreamError::LastOperationFailed(errno.into())
}

#[async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let position = self.position.get_or_insert(0);
        let bytes = self.file.item.read_at(*position, size.min(MAX_TRANSFER)).map_err(stream_error)?;
        *position += bytes.len() as u64;
        if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes) }
    }
}

impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let file = &self.file.item;
        self.position
            .map_or_else(|| file.append(&bytes), |offset| file.write_at(offset, &bytes))
            .map_err(stream_error)?;
        self.position = self.position.map(|position| position + bytes.len() as u64);
        Ok(())
    }

    fn write_zeroes(&mut self, count: usize) -> StreamResult<()> {
        write_permitted_zeroes(self, count)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE)
    }
}
