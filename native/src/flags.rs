//! Flags that several commands share. They are raw here, and the engine validates them.

use crate::files;
use crate::terminal::note_field;
use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use engine::cipher::Cipher;
use engine::count::read_count;
use engine::device::{Choice, Device};
use engine::distinguisher::{Distinguisher, Rule};
use engine::network::{Activation, Architecture, Family, Padding, Shape};
use engine::pairs::{RandomClass, Setting, SettingRequest};
use std::path::Path;

/// The setting's flags that say which pairs are real and which are not.
#[derive(Args)]
#[command(next_help_heading = "Setting")]
pub struct PairFlags {
    /// A built-in cipher, such as speck32/64, or a cipher file; perhaps with other parameters, as in my.cipher,alpha=8
    #[arg(long, value_name = "NAME|FILE")]
    pub cipher: Option<String>,
    /// Rounds of the cipher
    #[arg(long, value_name = "N")]
    pub rounds: Option<usize>,
    /// The plaintexts' difference, such as 0x0040/0000 or "(0x40, 0)"; or bit by bit, with * for a random one
    #[arg(long, visible_alias = "difference", value_name = "DIFFERENCE")]
    diff: Option<String>,
    /// The difference between the keys of a pair's two blocks. With it, the plaintexts' is zero unless --diff, a model or a recipe gives one
    #[arg(long, value_name = "DIFFERENCE")]
    key_diff: Option<String>,
    /// Tell real pairs from real pairs with a random mask on both blocks, and not from random pairs
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    real_differences: Option<bool>,
}

impl PairFlags {
    pub fn request(&self) -> Result<SettingRequest> {
        let cipher = self.cipher.as_ref().map(|name| files::cipher(name, Path::new(""))).transpose()?;
        cipher.iter().try_for_each(Cipher::check_known)?;
        let class = |masked| if masked { RandomClass::RealMasked } else { RandomClass::RandomPlaintext };
        Ok(SettingRequest {
            cipher: cipher.map(|cipher| cipher.reference().into()),
            rounds: self.rounds,
            difference: self.diff.clone(),
            key_difference: self.key_diff.clone(),
            random_class: self.real_differences.map(class),
            ..SettingRequest::default()
        })
    }
}

#[derive(Args)]
pub struct BatchFlags {
    /// Give one verdict on each so many pairs in a row
    #[arg(long = "pairs", value_name = "B", value_parser = count)]
    size: Option<u64>,
    /// How the verdict on a batch is made: the sum of its log-odds, or the mean or median of its scores [default: sum]
    #[arg(long, value_name = "RULE", requires = "size")]
    combine: Option<Rule>,
}

impl BatchFlags {
    pub fn rule(&self) -> Rule {
        self.combine.unwrap_or_default()
    }

    /// None where each pair gets its own verdict.
    pub fn size(&self, distinguisher: &dyn Distinguisher) -> Result<Option<usize>> {
        let (own, most) = (distinguisher.width(), Setting::MAX_PAIRS_PER_KEY);
        match self.size.map(|size| size as usize) {
            Some(size) if size > most => bail!("a batch has {size} pairs, and the limit is {most}"),
            size if own == 1 => Ok(size),
            size if size.is_none_or(|size| size == own) && self.combine.is_none() => Ok(Some(own)),
            _ => bail!("this network reads {own} pairs at once, so it takes no --combine and no other --pairs"),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum StemFlag {
    Relu,
    Heaviside,
}

#[derive(Clone, Copy, ValueEnum)]
enum PaddingFlag {
    Zero,
    Circular,
}

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub struct ShapeFlags {
    /// gohr, or dbitnet, which takes only --filters and --head
    #[arg(long, value_name = "FAMILY")]
    network: Option<Family>,
    /// Residual blocks, of two convolutions each
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Channels of each convolution
    #[arg(long, value_name = "N")]
    filters: Option<usize>,
    /// Taps of each convolution, an odd number
    #[arg(long, value_name = "N")]
    kernel: Option<usize>,
    /// Bits from one tap to the next
    #[arg(long, value_name = "N")]
    dilation: Option<usize>,
    /// What a convolution reads beyond the ends of a word
    #[arg(long, ignore_case = true)]
    padding: Option<PaddingFlag>,
    /// Widths of the dense layers, such as 64,64
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    head: Option<Vec<usize>>,
    /// The first layer's activation
    #[arg(long, ignore_case = true)]
    stem: Option<StemFlag>,
    /// Read so many pairs at once, with 3 by 3 convolutions. Samples are then such batches
    #[arg(long = "pairs", value_name = "B")]
    rows: Option<usize>,
}

impl ShapeFlags {
    /// Takes what the flags leave out from `base`.
    pub fn or(&self, base: Shape) -> Shape {
        let base = self.network.filter(|&family| family != base.family).map_or(base, Shape::of);
        Shape {
            family: base.family,
            depth: self.depth.unwrap_or(base.depth),
            filters: self.filters.unwrap_or(base.filters),
            kernel: self.kernel.unwrap_or(base.kernel),
            dilation: self.dilation.unwrap_or(base.dilation),
            padding: self.padding.map_or(base.padding, |padding| match padding {
                PaddingFlag::Zero => Padding::Zero,
                PaddingFlag::Circular => Padding::Circular,
            }),
            shortcut: base.shortcut,
            head: self.head.clone().unwrap_or(base.head),
            stem: self.stem.map_or(base.stem, |stem| match stem {
                StemFlag::Relu => Activation::Relu,
                StemFlag::Heaviside => Activation::Heaviside,
            }),
            pairs: self.rows.unwrap_or(base.pairs),
        }
    }
}

#[derive(Args)]
pub struct DeviceFlag {
    /// auto, cpu, cuda or vulkan; auto takes CUDA, then Vulkan, then the CPU
    #[arg(long, default_value_t)]
    pub device: Choice,
}

impl DeviceFlag {
    /// Opens the device that will run this network, and says which it is. `batch` is training's.
    pub fn open(&self, architecture: &Architecture, batch: Option<usize>) -> Result<Device> {
        let device = Device::open(self.device)?.fitted(architecture, batch);
        note_field("device", &device);
        Ok(device)
    }
}

/// From 1 up.
pub fn count(text: &str) -> Result<u64, String> {
    read_count(text).and_then(|count| if count == 0 { Err("it must be at least 1".into()) } else { Ok(count) })
}
