//! `--show svg`: one image, with each function before and after structurization, and a legend.

use super::draw::{self, Drawing};
use super::layout::{Budget, Point, Size};
use super::paint::{self, CAPTIONS};
use crate::subject::{Subject, cut};

/// The space around and between the pictures.
const GAP: f64 = 20.0;
/// The least width of a column, which leaves room for its caption.
const LEAST_WIDTH: f64 = 320.0;

/// The whole image. It has a row for each function, and a column for each of its two pictures.
pub fn show(subject: &Subject) -> String {
    let budget = Budget::new();
    let rows = subject.functions.iter().map(|flow| {
        paint::both(subject, flow).map(|picture| draw::picture(flow, &picture, &budget))
    });
    let rows: Vec<[Drawing; 2]> = rows.collect();
    let widths =
        [0, 1].map(|side| rows.iter().map(|row| row[side].size.width).fold(LEAST_WIDTH, f64::max));
    let width = widths[0] + widths[1] + 3.0 * GAP;

    let mut body = format!("<style>\n{}</style>\n", draw::STYLE);
    body += "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n";
    let at = |x: f64, y: f64| format!(r#"x="{x:.0}" y="{y:.0}""#);
    let mut y = GAP / 2.0;
    for (flow, drawings) in subject.functions.iter().zip(&rows) {
        for (side, x) in [GAP, widths[0] + 2.0 * GAP].into_iter().enumerate() {
            let caption = format!("{}: {}", cut(&flow.name, 18), CAPTIONS[side].to_lowercase());
            body += &draw::text("caption", Point::new(x, y + GAP), &caption);
            body += &drawings[side].element(&at(x, y + 1.5 * GAP));
        }
        y += drawings[0].size.height.max(drawings[1].size.height) + 2.0 * GAP;
    }
    let legend = draw::legend(subject, width - 2.0 * GAP);
    body += &legend.element(&at(GAP, y));
    let size = Size { width, height: y + legend.size.height + GAP };
    Drawing { size, body }.element(r#"xmlns="http://www.w3.org/2000/svg""#)
}
