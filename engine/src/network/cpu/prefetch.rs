//! A batch's activations outgrow the caches. The products leave the memory idle, so they fetch
//! what the next few samples will need, a little on each turn of their inner loop.

use crate::lanes::{LANES, Line, prefetch};
use fearless_simd::prelude::*;
use std::ops::Range;

/// Addresses that will be needed soon. They are only ever hints.
#[derive(Default)]
pub struct Prefetch(Vec<Range<usize>>);

impl Prefetch {
    /// Forgets the earlier wishes, and asks for as many lines as follow each of these spans.
    #[inline(always)]
    pub fn after<'a>(&mut self, spans: impl IntoIterator<Item = (&'a [Line], &'a Range<usize>)>) {
        self.0.clear();
        for (buffer, span) in spans {
            if let Some(next) = buffer.get(span.end..buffer.len().min(span.end + span.len())) {
                let Range { start, end } = next.as_ptr_range();
                self.0.push(start.addr()..end.addr());
            }
        }
    }

    /// The work for a loop of `turns`.
    #[inline(always)]
    pub fn take<S: Simd>(&mut self, turns: usize) -> Option<Fetch> {
        // Narrow vectors make short turns, and asking for more than the memory delivers would stall them.
        let bytes_per_turn = if S::f32s::LEN == LANES { 2 * size_of::<Line>() } else { size_of::<Line>() / 2 };
        let range = self.0.last_mut()?;
        let fetch = Fetch { start: range.start, bytes_per_turn };
        range.start += turns * bytes_per_turn;
        if range.start >= range.end {
            self.0.pop();
        }
        Some(fetch)
    }
}

#[derive(Clone, Copy)]
pub struct Fetch {
    start: usize,
    bytes_per_turn: usize,
}

impl Fetch {
    #[inline(always)]
    pub fn turn(self, turn: usize) {
        for line in 0..self.bytes_per_turn.div_ceil(size_of::<Line>()) {
            prefetch(self.start + turn * self.bytes_per_turn + line * size_of::<Line>());
        }
    }
}
