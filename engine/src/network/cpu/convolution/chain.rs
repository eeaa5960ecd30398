//! Inference through residual blocks of three taps. Each layer's outputs go from the registers straight
//! into the next layer's transform, and only the residual path is ever stored.

use super::{Convolution, Scratch};
use crate::lanes::{Line, relu};
use crate::network::cpu::folded::Folded;
use crate::network::cpu::winograd::{self, OUTPUTS, POINTS, TAPS};
use crate::network::{Layer, Padding};
use fearless_simd::{f32x16, prelude::*};

impl Convolution {
    /// Whether each tile reads its own positions, and one of each neighbour's or zero.
    pub fn chains(&self) -> bool {
        let Layer { taps, dilation, padding, positions, .. } = self.layer;
        taps == TAPS && dilation == 1 && padding == Padding::Zero && positions.is_multiple_of(OUTPUTS)
    }

    /// Takes some samples through layers of this shape. `path` is their input, and gets their result.
    #[inline(always)]
    pub fn chain<S: Simd>(&self, simd: S, layers: &[Folded], path: &mut [Line], scratch: &mut Scratch) {
        let len = self.spread(simd, path, &mut scratch.inputs).len();
        let inputs = &mut scratch.inputs[..len];
        for (index, Folded { convolution, bias, .. }) in layers.iter().enumerate() {
            let outputs = convolution.products(simd, inputs, &mut scratch.outputs, &mut scratch.prefetch);
            match convolution.layer.skip {
                None => self.relay::<S, false>(simd, outputs, bias, (path, false), inputs),
                skip => {
                    let is_needed_again = layers.get(index + 2).is_some_and(|next| next.convolution.layer.skip == skip);
                    self.relay::<S, true>(simd, outputs, bias, (path, !is_needed_again), inputs);
                }
            }
        }
    }

    /// From one layer's products to the next one's operands, both `[point][tile][sample][line]`.
    #[inline(always)]
    fn relay<S: Simd, const ADDS: bool>(
        &self,
        simd: S,
        from: &[Line],
        bias: &[Line],
        (path, is_replaced): (&mut [Line], bool),
        to: &mut [Line],
    ) {
        let (lines, tiles, zero) = (self.lines, self.tiles.len(), f32x16::splat(simd, 0.0));
        let tile_len = path.len() / self.output_len * lines;
        let point_len = tiles * tile_len;
        assert!(self.output_len == tiles * OUTPUTS * lines && from.len().min(to.len()) >= POINTS * point_len);
        for (sample, path) in path.chunks_exact_mut(self.output_len).enumerate() {
            for (line, bias) in bias[..lines].iter().enumerate() {
                let (first, bias) = (sample * lines + line, bias.load(simd));
                let (mut before, mut own) = (zero, [zero; OUTPUTS]);
                // A tile is spread once the first output of the next is known.
                for tile in 0..tiles + 1 {
                    let mut next = [zero; OUTPUTS];
                    if tile < tiles {
                        let mut points = [zero; POINTS];
                        for (point, value) in points.iter_mut().enumerate() {
                            // SAFETY: point, tile, sample and line are within the sizes that were checked.
                            *value =
                                unsafe { from.get_unchecked(point * point_len + tile * tile_len + first) }.load(simd);
                        }
                        // Every output has this point once.
                        points[1] += bias;
                        next = winograd::outputs(points);
                        for (position, value) in next.iter_mut().enumerate() {
                            *value = relu(*value);
                            if ADDS {
                                // SAFETY: as above.
                                let path =
                                    unsafe { path.get_unchecked_mut((tile * OUTPUTS + position) * lines + line) };
                                *value += path.load(simd);
                                if is_replaced {
                                    path.store(*value);
                                }
                            }
                        }
                    }
                    if tile > 0 {
                        let points = winograd::spread([before, own[0], own[1], own[2], own[3], next[0]]);
                        for (point, &value) in points.iter().enumerate() {
                            // SAFETY: as above.
                            unsafe { to.get_unchecked_mut(point * point_len + (tile - 1) * tile_len + first) }
                                .store(value);
                        }
                    }
                    (before, own) = (own[OUTPUTS - 1], next);
                }
            }
        }
    }
}
