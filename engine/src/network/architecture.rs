//! The shape of a network, as data.

use super::{Form, Layer, Layout};
use crate::pairs::InputWords;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

const MAX_VALUES: usize = 1 << 24;
/// DBitNet halves its reach until fewer bits than this are left, and adds so many filters each time.
const DBITNET_LEAST_BITS: usize = 8;
const DBITNET_GROWTH: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// Residual blocks along the bits of the words, which are the channels (CRYPTO 2019).
    #[default]
    Gohr,
    /// All bits in one row, compared first with far ones and then with ever nearer ones (Bellini, Gerault, Hambitzer
    /// and Rossi, ToSC 2023). Of a shape it takes only the first filters and the head.
    Dbitnet,
}

impl Family {
    /// In place of the cipher's default. DBitNet's work grows with every bit that it reads.
    pub fn usual_inputs(self) -> Option<String> {
        (self == Self::Dbitnet).then(|| "raw".into())
    }

    pub fn name(self) -> &'static str {
        ["gohr", "dbitnet"][self as usize]
    }
}

impl std::str::FromStr for Family {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = [Self::Gohr, Self::Dbitnet].into_iter().find(|it| it.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or("write gohr or dbitnet")
    }
}

/// What a convolution reads beyond the ends of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Padding {
    Zero,
    Circular,
}

/// What a residual block adds to its result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shortcut {
    /// Its own input.
    #[default]
    Block,
    /// The first layer's result, as in the code of Benamira, Gerault, Peyrin and Tan.
    Stem,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    #[default]
    Relu,
    /// 1 above zero, and else 0. It has no gradient, so training takes its slope to be 1 from -1 to 1.
    Heaviside,
}

impl Activation {
    #[inline(always)]
    pub fn of(self, sum: f32) -> f32 {
        if self == Self::Relu { sum.max(0.0) } else { f32::from(sum > 0.0) }
    }

    /// The slope is 1 between these, and 0 elsewhere.
    #[inline(always)]
    pub fn gate(self) -> [f32; 2] {
        if self == Self::Relu { [0.0, f32::INFINITY] } else { [-1.0, 1.0] }
    }

    #[inline(always)]
    pub fn slope(self, sum: f32) -> f32 {
        let [low, high] = self.gate();
        f32::from(low < sum && sum < high)
    }
}

/// The part of an architecture that a recipe chooses. The default is Gohr's, with one block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    #[serde(skip_serializing_if = "is_default")]
    pub family: Family,
    /// Residual blocks, of two convolutions each.
    pub depth: usize,
    pub filters: usize,
    /// Taps of each convolution in a block. Odd.
    pub kernel: usize,
    pub dilation: usize,
    pub padding: Padding,
    #[serde(skip_serializing_if = "is_default")]
    pub shortcut: Shortcut,
    /// Widths of the dense layers.
    pub head: Vec<usize>,
    /// Of the first layer.
    #[serde(skip_serializing_if = "is_default")]
    pub stem: Activation,
    /// That the network reads at once, and gives one verdict on. With more than one, they are the rows of a grid,
    /// and a block's convolutions are 3 by 3.
    #[serde(skip_serializing_if = "is_one")]
    pub pairs: usize,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_one(pairs: &usize) -> bool {
    *pairs == 1
}

impl Default for Shape {
    fn default() -> Self {
        Self::of(Family::Gohr)
    }
}

impl Shape {
    /// As it was published.
    pub fn of(family: Family) -> Self {
        let (padding, shortcut, stem) = (Padding::Zero, Shortcut::Block, Activation::Relu);
        let head = if family == Family::Gohr { vec![64, 64] } else { vec![256, 256, 64] };
        Self { family, depth: 1, filters: 32, kernel: 3, dilation: 1, padding, shortcut, head, stem, pairs: 1 }
    }
}

/// A shape on a given input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Architecture {
    /// Bits of an input word. Position 0 is the highest bit.
    pub positions: usize,
    /// Input words: the channels of the first layer, each 0 or 1.
    pub words: usize,
    pub shape: Shape,
    /// Added to the variance in batch norm.
    pub epsilon: f32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ArchitectureError {
    #[error("{what} is {value}, but must be from {} to {}", allowed.start(), allowed.end())]
    OutOfRange { what: &'static str, value: usize, allowed: RangeInclusive<usize> },
    #[error("kernel is {0}, but must be odd, so that it has a centre")]
    EvenKernel(usize),
    #[error("a network on several pairs has kernel 3 and dilation 1")]
    Grid,
    #[error("DBitNet's input decides its layers, so of a shape it takes only filters and head, and at least 8 bits")]
    Dbitnet,
    #[error("batch norm's epsilon is {0}, but must be above 0 and at most 1")]
    Epsilon(f32),
    #[error("the network has {0} weights or more, and the limit is {MAX_VALUES}; use fewer filters or a narrower head")]
    TooLarge(u64),
    #[error("the architecture has {expected} weights, but there are {found}")]
    WrongCount { expected: usize, found: usize },
    #[error("{0} holds a value that is not a finite number, or a negative variance")]
    BadValue(String),
}

impl Architecture {
    pub fn new(shape: Shape, inputs: &InputWords) -> Result<Self, ArchitectureError> {
        let (words, positions) = (inputs.count() / inputs.notation().limbs, inputs.notation().word_bits());
        let architecture = Self { positions, words, shape, epsilon: 1e-3 };
        architecture.validate()?;
        Ok(architecture)
    }

    pub fn validate(&self) -> Result<(), ArchitectureError> {
        let Shape { depth, filters, kernel, dilation, ref head, pairs, .. } = self.shape;
        let sizes = [
            ("the width of an input word", self.positions, 1..=64),
            ("the number of input bits", self.words.saturating_mul(self.positions), 1..=4096),
            ("depth", depth, 0..=64),
            ("filters", filters, 1..=512),
            ("kernel", kernel, 1..=31),
            ("dilation", dilation, 1..=63),
            ("the number of pairs", pairs, 1..=256),
            ("the number of dense layers", head.len(), 1..=8),
        ];
        let widths = head.iter().map(|&width| ("the width of a dense layer", width, 1..=4096));
        if let Some((what, value, allowed)) = sizes.into_iter().chain(widths).find(|(_, n, range)| !range.contains(n)) {
            return Err(ArchitectureError::OutOfRange { what, value, allowed });
        }
        if kernel.is_multiple_of(2) {
            return Err(ArchitectureError::EvenKernel(kernel));
        }
        if pairs > 1 && (kernel, dilation) != (3, 1) {
            return Err(ArchitectureError::Grid);
        }
        let plain = Shape { filters, head: head.clone(), ..Shape::of(Family::Dbitnet) };
        if self.shape.family == Family::Dbitnet
            && (self.shape != plain || self.words * self.positions < DBITNET_LEAST_BITS)
        {
            return Err(ArchitectureError::Dbitnet);
        }
        // Before the layout, whose sums could overflow where a usize has 32 bits.
        let first_dense = (pairs * self.positions * filters) as u64 * head[0] as u64;
        let first_dense = if self.shape.family == Family::Gohr { first_dense } else { 0 };
        if first_dense > MAX_VALUES as u64 {
            return Err(ArchitectureError::TooLarge(first_dense));
        }
        if !(self.epsilon > 0.0 && self.epsilon <= 1.0) {
            return Err(ArchitectureError::Epsilon(self.epsilon));
        }
        match self.layout().len {
            0..=MAX_VALUES => Ok(()),
            len => Err(ArchitectureError::TooLarge(len as u64)),
        }
    }

    pub fn layout(&self) -> Layout {
        self.layout_in(1)
    }

    /// With every number of channels rounded up to a multiple of `unit`.
    pub(super) fn layout_in(&self, unit: usize) -> Layout {
        let Shape { family, depth, filters, kernel, dilation, padding, shortcut, ref head, stem, pairs } = self.shape;
        let (mut layout, wide) = (Layout::default(), |channels: usize| channels.next_multiple_of(unit));
        if family == Family::Gohr {
            let (grid, taps) = (pairs * self.positions, if pairs > 1 { kernel * kernel } else { kernel });
            let each =
                Layer { width: self.positions, dilation, padding, ..Layer::new(grid, wide(filters), wide(filters)) };
            layout.push(Layer { inputs: wide(self.words), activation: stem, ..each });
            for block in 0..depth {
                layout.push(Layer { taps, lead: kernel / 2, ..each });
                let skip = Some(if shortcut == Shortcut::Block { 2 * block } else { 0 });
                layout.push(Layer { taps, lead: kernel / 2, skip, ..each });
            }
        } else {
            let (mut size, mut inputs, mut outputs) = (self.words * self.positions, wide(1), wide(filters));
            let mut sources = size;
            while size >= DBITNET_LEAST_BITS {
                let dilation = size / 2 - 1;
                let each = Layer { taps: 2, ..Layer::new(sources - dilation, outputs, outputs) };
                layout.push(Layer { sources, inputs, dilation, form: Form::NormLast, ..each });
                layout.push(Layer { lead: 1, form: Form::NormLastWithInput, ..each });
                (size, sources, inputs, outputs) = (size / 2, each.positions, outputs, outputs + DBITNET_GROWTH);
            }
        }
        for &width in head {
            let top = layout.layers[layout.layers.len() - 1];
            layout.push(Layer::new(1, top.positions * top.outputs, wide(width)));
        }
        layout
    }
}

/// `4 words of 16 bits, depth 1, 32 filters, kernel 3, head 64,64`
impl std::fmt::Display for Architecture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            positions,
            words,
            shape: Shape { family, depth, filters, kernel, dilation, padding, shortcut, head, stem, pairs },
            ..
        } = self;
        let head = head.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
        if *family == Family::Dbitnet {
            return write!(f, "DBitNet on {} bits, {filters} filters at first, head {head}", words * positions);
        }
        if *pairs > 1 {
            write!(f, "{pairs} pairs of ")?;
        }
        let plural = if *words == 1 { "" } else { "s" };
        write!(f, "{words} word{plural} of {positions} bits, depth {depth}, {filters} filters, kernel {kernel}")?;
        if *dilation != 1 {
            write!(f, ", dilation {dilation}")?;
        }
        if *padding == Padding::Circular {
            f.write_str(", circular padding")?;
        }
        if *shortcut == Shortcut::Stem {
            f.write_str(", shortcuts from the stem")?;
        }
        if *stem == Activation::Heaviside {
            f.write_str(", Heaviside stem")?;
        }
        write!(f, ", head {head}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gohr(depth: usize) -> Architecture {
        Architecture { positions: 16, words: 4, shape: Shape { depth, ..Shape::default() }, epsilon: 1e-3 }
    }

    #[test]
    fn sizes_are_the_published_ones() {
        for (depth, weights, multiplications) in [(1, 44_321, 137_280), (10, 102_497, 1_022_016)] {
            let layout = gohr(depth).layout();
            let cancelled_biases: usize = layout.layers.iter().map(|layer| layer.outputs).sum();
            assert_eq!((layout.len + cancelled_biases, layout.multiplications()), (weights, multiplications));
        }
    }

    #[test]
    fn dbitnet_has_its_published_layers_and_size() {
        let layout = Architecture { shape: Shape::of(Family::Dbitnet), ..gohr(1) }.layout();
        let far = layout.layers.iter().filter(|layer| layer.form == Form::NormLast);
        let far: Vec<_> = far.map(|layer| (layer.dilation, layer.positions, layer.outputs)).collect();
        assert_eq!(far, [(31, 33, 32), (15, 18, 48), (7, 11, 64), (3, 8, 80)]);
        // With the dense layers' biases, which batch norm cancels.
        assert_eq!(layout.len + 256 + 256 + 64, 298_113);
    }

    #[test]
    fn tensors_tile_the_buffer() {
        let layout = Architecture { shape: Shape::of(Family::Dbitnet), ..gohr(1) }.layout();
        let end = layout.tensors().iter().fold(0, |end, tensor| {
            assert_eq!((tensor.range.start, tensor.range.len()), (end, tensor.shape.iter().product()));
            tensor.range.end
        });
        assert_eq!(end, layout.len);
    }

    #[test]
    fn impossible_shapes_are_refused_by_name() {
        let refusal = |shape| Architecture { shape, ..gohr(1) }.validate().unwrap_err().to_string();
        assert!(refusal(Shape { filters: 0, ..Shape::default() }).starts_with("filters is 0"));
        assert!(refusal(Shape { depth: usize::MAX, ..Shape::default() }).starts_with("depth is"));
        assert!(refusal(Shape { kernel: 4, ..Shape::default() }).contains("odd"));
        assert!(refusal(Shape { filters: 512, head: vec![4096], ..Shape::default() }).contains("limit"));
    }
}
