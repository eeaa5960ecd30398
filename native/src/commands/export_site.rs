use crate::output::Output;
use crate::site::{Site, SiteFlags};
use crate::terminal::{note_field, print};
use anyhow::{Context, Result, bail};
use std::path::PathBuf;

/// Write the page and some models to a folder, for any static host, and print a link for each model
#[derive(clap::Args)]
pub struct ExportSite {
    /// A new folder, or an empty one
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    site: SiteFlags,
    /// Write into a folder that has files. Those of the same names are replaced, and the others stay
    #[arg(long)]
    force: bool,
}

impl ExportSite {
    pub fn run(self) -> Result<()> {
        let (site, shown) = (Site::new(self.site)?, self.folder.display());
        if !self.force && self.folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            bail!("{shown} is not empty; choose another folder, or add --force to write into it");
        }
        let mut paths = site.paths()?;
        // So that a host never has a page whose parts are missing.
        paths.sort_by_key(|path| path == "index.html");
        for path in &paths {
            let target = self.folder.join(path);
            let folder = target.parent().unwrap_or(&self.folder);
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
            Output::new(&target, self.force)?
                .write(&site.file(path).with_context(|| format!("cannot read {path}"))?)?;
        }
        note_field(
            "saved",
            format_args!("{} files in {shown}; whoever can reach them can fetch the models", paths.len()),
        );
        site.links.iter().try_for_each(|(name, fragment)| print(format_args!("index.html#{fragment}  {name}")))
    }
}
