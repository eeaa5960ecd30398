//! A round's linear part, as moves that need no second table: one within each row, and then one within each column.
//! Rows are not put back in order. The map from differences to cells keeps track of them.

use crate::linear::Linear;
use crate::table::transition::Transition;

pub struct Moves {
    /// From a row of the table to its `b`.
    pub label: Linear,
    /// From a cell to the `g` that it takes from its own row.
    pub source: Linear,
    /// From a column to what is then XORed onto the rows of its cells.
    pub exchange: Linear,
    /// From a difference to its cell, after the round.
    pub place: Linear,
}

impl Moves {
    /// For a table that has each difference at its `place`.
    pub fn new(transition: &Transition, place: &Linear) -> Self {
        const INVERTIBLE: &str = "the transition's shear was chosen for this";
        let Transition { grid, entry, exit, .. } = transition;
        let difference = place.inverse().expect(INVERTIBLE);
        let label = Linear::new(grid.row_bits, |row| grid.row(entry.of(difference.of(grid.cell(row, 0)))));
        // From a row of the table and `g`.
        let next = |cell| entry.of(exit.of(grid.cell(label.of(grid.row(cell)), grid.column(cell))));
        let within_rows = Linear::new(grid.bits(), |cell| grid.cell(grid.row(cell), grid.column(next(cell))));
        let back = within_rows.inverse().expect(INVERTIBLE);
        let next_label = |cell| grid.row(next(back.of(cell)));
        let next_row = Linear::new(grid.row_bits, |row| next_label(grid.cell(row, 0))).inverse().expect(INVERTIBLE);
        let relabelled = |cell| grid.cell(next_row.of(grid.row(cell)), grid.column(cell));
        Self {
            source: Linear::new(grid.bits(), |cell| grid.column(back.of(cell))),
            exchange: Linear::new(grid.column_bits, |column| next_row.of(next_label(column))),
            place: Linear::new(grid.bits(), |difference| relabelled(entry.of(difference))),
            label,
        }
    }
}
