//! A network widened to whole fragments. The added channels have no weights and a gamma of zero, so
//! they stay zero, get no gradient and change nothing.

use super::chip::Chip;
use super::update::places;
use crate::network::{Architecture, Layout};

pub struct Padded {
    pub layout: Layout,
    side: usize,
    /// Where each value of the network's own flat buffer lies in the padded one.
    places: Vec<usize>,
}

impl Padded {
    pub fn new(chip: Chip, architecture: &Architecture) -> Self {
        let (own, layout) = (architecture.layout(), architecture.layout_in(chip.side));
        let mut places = Vec::with_capacity(own.len);
        let mut below = (own.layers[0].inputs, layout.layers[0].inputs);
        for (layer, wide) in own.layers.iter().zip(&layout.layers) {
            // Each tap, or each flattened position, has a run of the channels below.
            let rows = (0..layer.taps * layer.inputs).map(|row| row / below.0 * below.1 + row % below.0);
            let starts = rows.map(|row| wide.start + row * wide.outputs);
            let starts = starts.chain([wide.gamma(), wide.beta(), wide.mean(), wide.variance()].map(|it| it.start));
            places.extend(starts.flat_map(|start| start..start + layer.outputs));
            places.extend(wide.bias().take(layer.outputs));
            below = (layer.outputs, wide.outputs);
        }
        places.extend(layout.output_kernel.clone().take(below.0).chain([layout.output_bias]));
        Self { layout, side: chip.side, places }
    }

    /// The length of a padded buffer, such that one can follow another and keep fragments aligned.
    pub fn section(&self) -> usize {
        self.layout.len.next_multiple_of(self.side)
    }

    pub fn widen(&self, values: &[f32]) -> Vec<f32> {
        let mut wide = vec![0.0; self.section()];
        self.places.iter().zip(values).for_each(|(&place, &value)| wide[place] = value);
        wide
    }

    pub fn narrow(&self, wide: &[f32]) -> Vec<f32> {
        self.places.iter().map(|&place| wide[place]).collect()
    }

    /// The kernels of a padded buffer, packed: a section for the forward pass, and one for the backward pass.
    pub fn pack(&self, wide: &[f32]) -> Vec<f32> {
        let mut packed = vec![0.0; 2 * self.section()];
        for layer in &self.layout.layers {
            for (index, &weight) in wide[layer.kernel()].iter().enumerate() {
                let (forward, backward) = places(index, layer.taps, layer.inputs, layer.outputs, self.side);
                packed[layer.start + forward] = weight;
                packed[layer.start + backward + self.section()] = weight;
            }
        }
        packed
    }
}
