//! The file of an M-ODT model. The tables' levels and the trees, as JSON, are each deflated.

use super::{Design, Mask, MaskedTable, Modt, ModtError};
use crate::evaluation::Evaluation;
use crate::model::FileError;
use crate::model::container::Format;
use crate::trees::{Forest, LEVELS};
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use serde::{Deserialize, Serialize};

/// Shapley values take time by its cube.
const MAX_DEPTH: usize = 16;
const TREE_BYTES: usize = 1 << 15;
/// Levels are nearly noise, so a harder search for repeats finds nothing.
const EFFORT: u8 = 2;

#[derive(Serialize, Deserialize)]
struct Header {
    design: Design,
    origin: String,
    masks: Vec<Mask>,
    /// For each table and level.
    shares: Vec<Vec<f32>>,
    test: Option<Evaluation>,
}

impl Modt {
    pub(crate) const FORMAT: Format = Format { name: "ndlab M-ODT model", version: 1, max_bytes: 600_000_000 };

    pub fn to_bytes(&self) -> Vec<u8> {
        let (masks, shares) = self.tables.iter().map(|table| (table.mask.clone(), table.shares.clone())).unzip();
        let header =
            Header { design: self.design.clone(), origin: self.origin.clone(), masks, shares, test: self.test };
        let levels = self.tables.iter().map(|table| &table.levels[..]).collect::<Vec<_>>().concat();
        let trees = serde_json::to_vec(&self.forest).expect("trees are plain data");
        let files = [("levels", levels), ("trees", trees)].map(|(name, bytes)| (name, compress_to_vec(&bytes, EFFORT)));
        Self::FORMAT.write(&header, &[], &files)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModtError> {
        let (Header { design, origin, masks, shares, test }, tensors) = Self::FORMAT.read(bytes)?;
        design.check()?;
        Design::check_masks(&masks.iter().collect::<Vec<_>>(), design.setting.inputs())?;
        let misfit = |part: &str| FileError::Header(format!("its {part} do not fit its masks"));
        let inflated = |name, limit| decompress_to_vec_with_limit(tensors.file(name)?, limit).map_err(|_| misfit(name));

        let cells: usize = masks.iter().map(Mask::cells).sum();
        let levels = inflated("levels", cells + 1)?;
        let has_shares = shares.len() == masks.len() && shares.iter().all(|shares| shares.len() == LEVELS);
        if masks.is_empty() || levels.len() != cells || levels.iter().max() >= Some(&(LEVELS as u8)) || !has_shares {
            return Err(misfit("levels").into());
        }
        let forest = serde_json::from_slice::<Forest>(&inflated("trees", design.trees * TREE_BYTES)?).ok();
        let forest = forest.filter(|forest| forest.0.len() == design.trees && forest.is_sound(masks.len()));
        let forest = forest.filter(|forest| forest.0.iter().all(|tree| tree.depth(tree.root()) <= MAX_DEPTH));
        let mut rest = &levels[..];
        let table = |(mask, shares): (Mask, Vec<f32>)| {
            let levels = rest.split_off(..mask.cells()).expect("the length was checked").into();
            MaskedTable { mask, levels, shares }
        };
        let tables = masks.into_iter().zip(shares).map(table).collect();
        Ok(Self { test, ..Self::new(design, origin, tables, forest.ok_or_else(|| misfit("trees"))?) })
    }
}
