//! Writes files whole or not at all, and replaces none unless asked to.

use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Each of these names one kind of model file.
const MODEL_ENDINGS: [&str; 6] = ["safetensors", "onnx", "h5", "keras", "pt", "pth"];

/// A place that was found fit to write a file to.
pub struct Output {
    path: PathBuf,
    replaces: bool,
}

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    first.canonicalize().is_ok_and(|first| second.canonicalize().is_ok_and(|second| first == second))
}

/// Where the output would not hold all that the input does.
pub fn check_apart(input: &Path, output: &Path) -> Result<()> {
    if is_same_file(input, output) {
        bail!("{} is the input; choose another name for the output", output.display());
    }
    Ok(())
}

impl Output {
    /// Refuses now what would fail after the work.
    pub fn new(path: &Path, replaces: bool) -> Result<Self> {
        let shown = path.display();
        let target = match path.symlink_metadata() {
            _ if path == "-" => bail!("-o takes a file's name, and - is none"),
            Ok(_) if !path.is_file() => bail!("cannot write {shown}: it exists and is not a regular file"),
            Ok(_) if !replaces => bail!("{shown} exists; choose another name, or add --force to replace it"),
            // A symbolic link stays one.
            Ok(metadata) if metadata.is_symlink() => path.canonicalize()?,
            Err(error) if error.kind() != ErrorKind::NotFound => bail!("cannot write {shown}: {error}"),
            _ if path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator) => {
                bail!("cannot write {path:?}: it is not the name of a file")
            }
            _ => path.into(),
        };
        let output = Self { path: target, replaces };
        if !output.folder().is_dir() {
            bail!("cannot write {shown}: there is no folder {}", output.folder().display());
        }
        if let Err(error) = output.temporary() {
            bail!("cannot write {shown}: no file can be made in its folder ({})", error.kind());
        }
        Ok(output)
    }

    /// For a model in the format that has this ending.
    pub fn for_model(path: &Path, ending: &str, replaces: bool) -> Result<Self> {
        let given = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if given != ending && MODEL_ENDINGS.contains(&&*given) {
            bail!("this writes .{ending}, and not .{given}; `ndlab export` turns a model into ONNX");
        }
        Self::new(path, replaces)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn replaces(&self) -> bool {
        self.replaces
    }

    /// A file with no name, on the same disk, that goes when it is closed.
    pub fn spool(&self) -> Result<File> {
        tempfile::tempfile_in(self.folder()).with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_with(|file| file.write_all(bytes))
    }

    pub fn write_with(&self, fill: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let mut file = self.temporary()?;
            fill(file.as_file_mut())?;
            file.as_file().sync_all()?;
            if self.replaces { file.persist(&self.path) } else { file.persist_noclobber(&self.path) }?;
            // The new name lasts through a power cut once its folder is synced. Not every file system can do that.
            let _ = File::open(self.folder()).and_then(|folder| folder.sync_all());
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn temporary(&self) -> std::io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        // Those of the file that it replaces, or else of any new file.
        #[cfg(unix)]
        builder.permissions(
            self.path.metadata().map_or(std::os::unix::fs::PermissionsExt::from_mode(0o666), |old| old.permissions()),
        );
        builder.prefix(".ndlab-").tempfile_in(self.folder())
    }
}
