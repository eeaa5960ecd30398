//! A picture as SVG.

use super::picture::{Anchor, Colour, FONT_SIZE, Picture, Shape};
use super::plain;

const MARGIN: f64 = 8.0;

pub fn render(picture: &Picture) -> String {
    let [width, height] = picture.size.map(|length| (length + 2.0 * MARGIN).ceil());
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}pt\" height=\"{height}pt\" \
         viewBox=\"-{MARGIN} -{MARGIN} {width} {height}\" font-family=\"monospace\" font-size=\"{FONT_SIZE}\">\n\
         <rect x=\"-{MARGIN}\" y=\"-{MARGIN}\" width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n"
    );
    let fill = |[red, green, blue]: Colour| format!("#{red:02x}{green:02x}{blue:02x}");
    for shape in &picture.shapes {
        svg += &match *shape {
            Shape::Rectangle { at: [x, y], size: [width, height], colour } => {
                format!(
                    "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{}\"/>\n",
                    fill(colour)
                )
            }
            Shape::Words { at: [x, y], anchor, ref text, colour } => {
                let anchor = match anchor {
                    Anchor::Start => "start",
                    Anchor::Middle => "middle",
                    Anchor::End => "end",
                };
                // Spaces that do not break are also never merged, so columns stay in line.
                let (baseline, text) = (y + 0.35 * FONT_SIZE, escaped(text).replace(' ', "\u{a0}"));
                format!(
                    "<text x=\"{x:.1}\" y=\"{baseline:.1}\" text-anchor=\"{anchor}\" fill=\"{}\">{text}</text>\n",
                    fill(colour)
                )
            }
        };
    }
    svg + "</svg>\n"
}

/// For XML and HTML, in text and in attributes.
pub fn escaped(text: impl ToString) -> String {
    plain(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
