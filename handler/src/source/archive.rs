//! Unpacks a .tgz or a zip into a folder, and nowhere else.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Component, Path};

use cfn_eks_engine::Failure;
use flate2::read::GzDecoder;

use super::invalid;

const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// What an entry costs at least, which also limits their number.
const BLOCK: u64 = 4096;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ArchiveError {
    #[error("it is neither a .tgz nor a zip file")]
    UnknownFormat,
    #[error("its entry {0} leaves its folder")]
    Escapes(String),
    #[error("its entry {0} is a link or a device, and only files and folders are allowed")]
    NotAFile(String),
    #[error("it exceeds the limit of 256 MiB when unpacked")]
    TooLarge,
    #[error("it cannot be unpacked: {0}")]
    Io(#[from] io::Error),
}

impl From<ArchiveError> for Failure {
    fn from(error: ArchiveError) -> Self {
        invalid(format!("the archive is refused: {error}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Tgz,
    Zip,
}

/// Holds the limit over several archives, such as a chart and those inside it.
#[derive(Default)]
pub(crate) struct Unpacker {
    bytes: u64,
}

impl Unpacker {
    pub fn unpack(&mut self, archive: &[u8], folder: &Path) -> Result<Format, ArchiveError> {
        fs::create_dir_all(folder)?;
        match archive {
            [0x1f, 0x8b, ..] => self.unpack_tgz(archive, folder).map(|()| Format::Tgz),
            [b'P', b'K', ..] => self.unpack_zip(archive, folder).map(|()| Format::Zip),
            _ => Err(ArchiveError::UnknownFormat),
        }
    }

    fn unpack_tgz(&mut self, archive: &[u8], folder: &Path) -> Result<(), ArchiveError> {
        // The tar reader holds a long name or an extended header in memory, whatever its size.
        let mut tar = tar::Archive::new(GzDecoder::new(archive).take(MAX_UNPACKED_BYTES));
        for entry in tar.entries()? {
            let mut entry = entry?;
            let (name, kind) =
                (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header().entry_type());
            if kind.is_file() {
                self.write(folder, &name, entry.size(), &mut entry)?;
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                return Err(ArchiveError::NotAFile(name));
            }
        }
        Ok(())
    }

    fn unpack_zip(&mut self, archive: &[u8], folder: &Path) -> Result<(), ArchiveError> {
        let mut zip = zip::ZipArchive::new(Cursor::new(archive)).map_err(io::Error::from)?;
        for number in 0..zip.len() {
            let mut entry = zip.by_index(number).map_err(io::Error::from)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            if entry.is_symlink() {
                return Err(ArchiveError::NotAFile(name));
            } else if !entry.is_dir() {
                self.write(folder, &name, entry.size(), &mut entry)?;
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        folder: &Path,
        name: &str,
        size: u64,
        content: &mut impl Read,
    ) -> Result<(), ArchiveError> {
        // Archives that are made on Windows may have its separator.
        let relative = name.replace('\\', "/");
        let parts = Path::new(&relative).components();
        if !parts.clone().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(ArchiveError::Escapes(name.to_owned()));
        }
        self.bytes = self.bytes.saturating_add(size).saturating_add(BLOCK);
        if self.bytes > MAX_UNPACKED_BYTES {
            return Err(ArchiveError::TooLarge);
        }
        let path = folder.join(parts);
        path.parent().into_iter().try_for_each(fs::create_dir_all)?;
        io::copy(&mut content.take(size), &mut File::create(path)?)?;
        Ok(())
    }
}
