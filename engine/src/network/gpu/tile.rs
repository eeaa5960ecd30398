//! A few samples' activations in shared memory, and each unit's part in moving them.

use super::chip::Chip;
use crate::network::{Layer, Padding};
use cubecl::prelude::*;

/// A matrix with a row for each position and sample: row `position * samples + sample`. A tap of a
/// convolution is then the same matrix some rows further on, and padding is a margin at each end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub chip: Chip,
    pub samples: usize,
    pub positions: usize,
    pub channels: usize,
    /// Rows of padding at each end.
    pub margin: usize,
    pub circular: bool,
    /// Rows of zeros after all that, for a product whose last fragment reaches beyond the rows.
    pub spare: usize,
}

impl Tile {
    pub fn new(chip: Chip, samples: usize, positions: usize, channels: usize) -> Self {
        Self { chip, samples, positions, channels, margin: 0, circular: false, spare: 0 }
    }

    pub fn padded_for(self, layer: &Layer) -> Self {
        let after = layer.positions + (layer.taps - 1 - layer.lead) * layer.dilation - layer.sources;
        let margin = after.max(layer.lead * layer.dilation) * self.samples;
        Self { margin, circular: margin > 0 && layer.padding == Padding::Circular, ..self }
    }

    /// For a product on so many positions. Of a long row, whose fragments could be a prime, each of four workers gets as many.
    pub fn filled_for(self, positions: usize) -> Self {
        let (rows, side) = (positions * self.samples, self.chip.side);
        let is_long = !rows.is_multiple_of(side) && rows > 16 * side;
        Self { spare: rows.next_multiple_of(if is_long { 4 * side } else { side }) - rows, ..self }
    }

    pub fn rows(self) -> usize {
        self.samples * self.positions
    }

    /// Vectors in a row. A unit always handles the same one, so it always sees the same channels.
    pub fn chunks(self) -> usize {
        self.channels / self.chip.width()
    }

    /// Vectors from one row to the next. Odd, so that eight rows lie in different banks.
    pub fn pitch(self) -> usize {
        self.chunks() | 1
    }

    pub fn vectors(self) -> usize {
        (self.rows() + 2 * self.margin + self.spare) * self.pitch()
    }

    /// Rows that the cube handles at once.
    pub fn slots(self) -> usize {
        self.chip.units / self.chunks()
    }

    /// Vectors that each unit handles.
    pub fn trips(self) -> usize {
        self.rows().div_ceil(self.slots())
    }

    /// Whether registers can hold it on its way, and circular padding wraps only once.
    pub fn is_workable(self) -> bool {
        self.slots() > 0 && self.trips() <= 16 && !(self.circular && self.margin > self.rows())
    }
}

/// A tile's view of a whole batch, which lies in global memory as `[sample][position][channel]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub tile: Tile,
    pub batch: usize,
    /// All of them. The tile may hold just a slab.
    pub channels: usize,
}

impl Window {
    pub fn tiles(self) -> usize {
        self.batch.div_ceil(self.tile.samples)
    }

    pub fn slabs(self) -> usize {
        self.channels / self.tile.channels
    }

    pub fn vectors(self) -> usize {
        self.batch * self.tile.positions * self.slabs() * self.tile.chunks()
    }
}

/// One vector that a unit handles.
#[derive(CubeType)]
pub struct Spot {
    /// Whether the tile has it.
    pub held: bool,
    /// Whether the batch has it too.
    pub live: bool,
    pub row: usize,
    /// In global memory.
    pub at: usize,
}

/// CUDA wants the corner of a fragment at a multiple of 32 bytes.
#[cube]
pub fn allocate<E: Float, N: Size>(#[comptime] vectors: usize) -> Shared<[Vector<E, N>]> {
    Shared::<[Vector<E, N>]>::new_aligned_slice(vectors, 32usize)
}

#[cube]
pub fn chunk(#[comptime] tile: Tile) -> usize {
    UNIT_POS as usize % tile.chunks()
}

/// Which of the tile's rows is this unit's on a trip, in some order, and whether there is such a row.
#[cube]
pub fn slot(#[comptime] trip: usize, #[comptime] tile: Tile) -> (usize, bool) {
    let rows = comptime![tile.slots().min(tile.rows() - trip * tile.slots())];
    let own = UNIT_POS as usize / tile.chunks();
    let held = if rows * tile.chunks() == tile.chip.units { true.runtime() } else { own < rows };
    (own + trip * tile.slots(), held)
}

/// The tile's row for the `slot`-th of its rows in global memory.
#[cube]
pub fn row_of(slot: usize, #[comptime] tile: Tile) -> usize {
    slot % tile.positions * tile.samples + slot / tile.positions
}

/// Neighbouring units take neighbouring vectors of global memory.
#[cube]
pub fn spot(index: usize, slab: usize, #[comptime] trip: usize, #[comptime] window: Window) -> Spot {
    let tile = window.tile;
    let (slot, held) = slot(trip, tile);
    let global_row = index * tile.rows() + slot;
    Spot {
        held,
        live: held && global_row < window.batch * tile.positions,
        row: row_of(slot, tile),
        at: (global_row * window.slabs() + slab) * tile.chunks() + chunk(tile),
    }
}

/// Starts to load this unit's part of a tile, well before it is used. Beyond the batch it is the
/// last vector again: with a branch here, the unit would wait for each load.
#[cube]
pub fn fetch<E: Float, N: Size>(
    data: &[Vector<E, N>],
    start: usize,
    index: usize,
    slab: usize,
    into: &mut Array<Vector<E, N>>,
    #[comptime] window: Window,
) {
    #[unroll]
    for trip in 0..window.tile.trips() {
        into[trip] = data[start + min(spot(index, slab, trip, window).at, window.vectors() - 1)];
    }
}

#[cube]
pub fn get<E: Float, N: Size>(data: &[Vector<E, N>], row: usize, #[comptime] tile: Tile) -> Vector<f32, N> {
    Vector::cast_from(data[(row + tile.margin) * tile.pitch() + chunk(tile)])
}

#[cube]
pub fn put<E: Float, N: Size>(data: &mut [Vector<E, N>], row: usize, value: Vector<E, N>, #[comptime] tile: Tile) {
    let at = (row + tile.margin) * tile.pitch() + chunk(tile);
    data[at] = value;
    if tile.circular {
        if row < tile.margin {
            data[at + tile.rows() * tile.pitch()] = value;
        }
        if row + tile.margin >= tile.rows() {
            data[at - tile.rows() * tile.pitch()] = value;
        }
    }
}

/// Writes the zero padding, which [`put`] then leaves alone.
#[cube]
pub fn clear_margins<E: Float, N: Size>(data: &mut [Vector<E, N>], #[comptime] tile: Tile) {
    if tile.margin + tile.spare > 0 && !tile.circular {
        let (before, after) = (tile.margin * tile.pitch(), (tile.margin + tile.spare) * tile.pitch());
        for at in range_stepped(UNIT_POS as usize, before + after, tile.chip.units) {
            data[select(at < before, at, at + tile.rows() * tile.pitch())] = Vector::cast_from(0.0f32);
        }
    }
}

/// Rounds for storage. What is too large for f16 becomes its largest number, never an infinity.
#[cube]
pub fn narrow<E: Float, N: Size>(value: Vector<f32, N>, #[comptime] chip: Chip) -> Vector<E, N> {
    let rounded = Vector::<E, N>::cast_from(value);
    if chip.uses_f16() {
        min(max(rounded, Vector::cast_from(-65504.0f32)), Vector::cast_from(65504.0f32))
    } else {
        rounded
    }
}

/// The values for a vector of channels, from a table with one for each channel.
#[cube]
pub fn lookup<N: Size>(table: &[f32], first: usize, #[comptime] chip: Chip) -> Vector<f32, N> {
    let mut values = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for i in 0..chip.width() {
        values.insert(i, table[first + i]);
    }
    values
}

#[cube]
pub fn relu<N: Size>(value: Vector<f32, N>) -> Vector<f32, N> {
    max(value, Vector::new(0.0f32))
}

#[cube]
pub fn total<N: Size>(value: Vector<f32, N>, #[comptime] chip: Chip) -> f32 {
    let mut sum = 0.0f32;
    #[unroll]
    for i in 0..chip.width() {
        sum += value.extract(i);
    }
    sum
}
