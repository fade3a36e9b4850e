//! `--show svg`: one image, with each function before and after structurization, and a legend.

use super::draw::{self, Drawing};
use super::layout::Budget;
use super::paint::{self, CAPTIONS};
use crate::subject::{Subject, cut};

const GAP: f64 = 20.0;
/// A column has room for its caption.
const LEAST_WIDTH: f64 = 320.0;

pub fn show(subject: &Subject) -> String {
    let budget = Budget::new();
    let rows = subject.functions.iter().map(|flow| {
        (flow, paint::both(subject, flow).map(|picture| draw::picture(flow, &picture, &budget)))
    });
    let rows: Vec<_> = rows.collect();
    let widths =
        [0, 1].map(|side| rows.iter().map(|row| row.1[side].size.0).fold(LEAST_WIDTH, f64::max));
    let width = widths[0] + widths[1] + 3.0 * GAP;

    let mut body = format!("<style>\n{}</style>\n", draw::STYLE);
    body += "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n";
    let at = |x: f64, y: f64| format!(r#"x="{x:.0}" y="{y:.0}""#);
    let mut y = GAP / 2.0;
    for (flow, drawings) in &rows {
        for (side, x) in [GAP, widths[0] + 2.0 * GAP].into_iter().enumerate() {
            let caption = format!("{}: {}", cut(&flow.name, 18), CAPTIONS[side].to_lowercase());
            body += &draw::text("caption", (x, y + GAP), &caption);
            body += &drawings[side].element(&at(x, y + 1.5 * GAP));
        }
        y += drawings[0].size.1.max(drawings[1].size.1) + 2.0 * GAP;
    }
    let legend = draw::legend(subject, width - 2.0 * GAP);
    body += &legend.element(&at(GAP, y));
    let size = (width, y + legend.size.1 + GAP);
    Drawing { size, body }.element(r#"xmlns="http://www.w3.org/2000/svg""#)
}
