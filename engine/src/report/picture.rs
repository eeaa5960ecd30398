//! Charts as rectangles and words, which SVG and LaTeX then draw. Lengths are in points, and y runs down.

use super::{Chart, Part, Report, Style, text};

pub const FONT_SIZE: f64 = 10.0;
/// Of a character in a fixed-width font, and of a line.
const CHARACTER: f64 = 0.61 * FONT_SIZE;
const LINE: f64 = 1.5 * FONT_SIZE;
const BARS_SIZE: [f64; 2] = [640.0, 180.0];
const SQUARE: f64 = 18.0;

pub type Colour = [u8; 3];
const INK: Colour = [0x1b, 0x22, 0x30];
const RULE: Colour = [0xd5, 0xd8, 0xde];
/// Okabe and Ito's, which people with any colour vision tell apart.
const SERIES: [Colour; 6] = [
    [0x00, 0x72, 0xb2],
    [0xe6, 0x9f, 0x00],
    [0x00, 0x9e, 0x73],
    [0xcc, 0x79, 0xa7],
    [0x56, 0xb4, 0xe9],
    [0xd5, 0x5e, 0x00],
];

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

pub enum Shape {
    Rectangle {
        at: [f64; 2],
        size: [f64; 2],
        colour: Colour,
    },
    /// Halfway up its height.
    Words {
        at: [f64; 2],
        anchor: Anchor,
        text: String,
        colour: Colour,
    },
}

#[derive(Default)]
pub struct Picture {
    pub size: [f64; 2],
    pub shapes: Vec<Shape>,
}

impl Picture {
    pub fn of_chart(chart: &Chart) -> Self {
        let mut picture = Self::default();
        picture.add_chart(chart);
        picture
    }

    /// Everything, from top to bottom.
    pub fn of_reports(reports: &[Report]) -> Self {
        let mut picture = Self::default();
        for Report { id, title, parts } in reports {
            picture.add_lines([format!("{id}: {title}"), String::new()]);
            for part in parts {
                match part {
                    Part::Note { text } => picture.add_lines(text::wrapped(text)),
                    Part::Chart(chart) => {
                        picture.add_lines(text::wrapped(&chart.title));
                        picture.add_chart(chart);
                    }
                    _ => picture.add_lines(part.as_table().map(|table| text::table(&table)).unwrap_or_default()),
                }
                picture.size[1] += LINE;
            }
        }
        picture
    }

    fn add_lines(&mut self, lines: impl IntoIterator<Item = String>) {
        for line in lines {
            self.words([0.0, self.size[1] + LINE / 2.0], Anchor::Start, line, INK);
        }
    }

    fn add_chart(&mut self, chart: &Chart) {
        match chart.style {
            Style::Bars => self.add_bars(chart),
            Style::Squares | Style::Marks => self.add_squares(chart),
        }
    }

    fn add_bars(&mut self, Chart { axis, categories, series, .. }: &Chart) {
        let ([width, height], left, top) = (BARS_SIZE, 8.0 * CHARACTER, self.size[1] + LINE);
        let values =
            || series.iter().flat_map(|series| series.values.iter().copied()).filter(|value| value.is_finite());
        let (least, most) = (values().fold(0.0, f64::min), values().fold(0.0, f64::max));
        let step = round_step((most - least).max(1e-9) / 5.0);
        let (low, high) = ((least / step).floor() as i32, ((most / step).ceil() as i32).max(1));
        let y = |value: f64| top + height * (f64::from(high) - value / step) / f64::from(high - low);
        for tick in (low..=high).map(|tick| f64::from(tick) * step) {
            self.rectangle([left, y(tick) - 0.25], [width, 0.5], if tick == 0.0 { INK } else { RULE });
            let places = (-step.log10().floor()).max(0.0) as usize;
            self.words([left - CHARACTER, y(tick)], Anchor::End, format!("{tick:.places$}"), INK);
        }
        let slot = width / categories.len() as f64;
        let longest = categories.iter().map(|category| category.chars().count()).max().unwrap_or(0);
        for (index, category) in
            categories.iter().enumerate().step_by(((longest + 1) as f64 * CHARACTER / slot).ceil().max(1.0) as usize)
        {
            self.words(
                [left + slot * (index as f64 + 0.5), top + height + LINE * 0.7],
                Anchor::Middle,
                category.clone(),
                INK,
            );
        }
        self.words([left + width / 2.0, self.size[1] + LINE / 2.0], Anchor::Middle, axis.clone(), INK);
        let bar = 0.8 * slot / series.len() as f64;
        for ((place, series), colour) in series.iter().enumerate().zip(SERIES.into_iter().cycle()) {
            for (index, &value) in series.values.iter().enumerate().filter(|(_, value)| value.is_finite()) {
                let x = left + slot * (index as f64 + 0.1) + bar * place as f64;
                self.rectangle([x, y(value.max(0.0))], [bar, (y(value) - y(0.0)).abs()], colour);
            }
            let legend = self.size[1] + LINE / 2.0;
            self.rectangle([left, legend - FONT_SIZE / 2.0], [FONT_SIZE; 2], colour);
            self.words([left + LINE, legend], Anchor::Start, series.name.clone(), INK);
        }
    }

    fn add_squares(&mut self, Chart { axis, categories, series, .. }: &Chart) {
        let names = series.iter().map(|series| &series.name).chain([axis]);
        let (left, top) =
            ((names.map(|name| name.chars().count()).max().unwrap_or(0) + 1) as f64 * CHARACTER, self.size[1]);
        let centre =
            |column: usize, row: usize| [left + SQUARE * (column as f64 + 0.5), top + SQUARE * (row as f64 + 0.5)];
        self.words([0.0, centre(0, 0)[1]], Anchor::Start, axis.clone(), INK);
        for (column, category) in categories.iter().enumerate() {
            self.words(centre(column, 0), Anchor::Middle, category.clone(), INK);
        }
        for (series, row) in series.iter().zip(1..) {
            self.words([0.0, centre(0, row)[1]], Anchor::Start, series.name.clone(), INK);
            for (column, (value, mark)) in series.values.iter().zip(series.marks.chars()).enumerate() {
                // The root keeps a small value visible.
                let depth = value.clamp(0.0, 1.0).sqrt();
                let colour = SERIES[0].map(|full| (244.0 + depth * (f64::from(full) - 244.0)) as u8);
                self.rectangle(centre(column, row).map(|at| at - SQUARE / 2.0 + 0.5), [SQUARE - 1.0; 2], colour);
                self.words(centre(column, row), Anchor::Middle, mark.into(), if depth > 0.8 { [255; 3] } else { INK });
            }
        }
    }

    fn rectangle(&mut self, at: [f64; 2], size: [f64; 2], colour: Colour) {
        self.reach([at[0] + size[0], at[1] + size[1]]);
        self.shapes.push(Shape::Rectangle { at, size, colour });
    }

    fn words(&mut self, at: [f64; 2], anchor: Anchor, text: String, colour: Colour) {
        let beyond = [(Anchor::Start, 1.0), (Anchor::Middle, 0.5)]
            .iter()
            .find(|(own, _)| *own == anchor)
            .map_or(0.0, |(_, share)| *share);
        self.reach([at[0] + beyond * CHARACTER * text.chars().count() as f64, at[1] + LINE / 2.0]);
        self.shapes.push(Shape::Words { at, anchor, text, colour });
    }

    fn reach(&mut self, corner: [f64; 2]) {
        self.size = [self.size[0].max(corner[0]), self.size[1].max(corner[1])];
    }
}

/// The least of 1, 2 and 5 times a power of ten that is no smaller.
pub fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&step| step >= least).unwrap_or(10.0 * power)
}
