//! A batch's activations outgrow the caches. The products leave the memory idle, so they fetch
//! what the next few samples will need, a little on each turn of their inner loop.

use crate::lanes::{Line, prefetch};
use std::ops::Range;

const BYTES_PER_TURN: usize = 2 * size_of::<Line>();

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
    pub fn take(&mut self, turns: usize) -> Option<Fetch> {
        let range = self.0.last_mut()?;
        let fetch = Fetch(range.start);
        range.start += turns * BYTES_PER_TURN;
        if range.start >= range.end {
            self.0.pop();
        }
        Some(fetch)
    }
}

#[derive(Clone, Copy)]
pub struct Fetch(usize);

impl Fetch {
    #[inline(always)]
    pub fn turn(self, turn: usize) {
        for offset in [0, size_of::<Line>()] {
            prefetch(self.0 + turn * BYTES_PER_TURN + offset);
        }
    }
}
