//! The addition's rule for one bit. The CPU calls it, and CubeCL expands the same text for the GPU.

#[cfg(feature = "native")]
use cubecl::prelude::*;

/// For two cells that differ only in this bit: `same` has it as `b` has it, and `other` does not.
/// `flips` is whether `b` has it otherwise than the bit below. It gives the forced part of `same`, and the free parts
/// of both. Nothing of `other` is forced.
#[cfg_attr(feature = "native", cube)]
#[inline(always)]
pub fn butterfly(flips: bool, forced_same: f32, forced_other: f32, free_same: f32, free_other: f32) -> (f32, f32, f32) {
    let (half_same, half_other) = (0.5 * free_same, 0.5 * free_other);
    let kept = if flips { half_same } else { half_same + forced_same };
    let dropped = if flips { half_other + forced_other } else { half_other };
    let leaving = if flips { forced_same } else { forced_other };
    (kept, dropped, half_same + half_other + leaving)
}
