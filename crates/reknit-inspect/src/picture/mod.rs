//! The views that are pictures.
//!
//! [`paint`] decides what a picture holds, as the cards, arrows and frames of [`model`]. [`dot`]
//! hands that to Graphviz. For [`svg`] and [`html`], [`layout`] places it, [`route`] leads the
//! arrows past the cards, and [`draw`] writes the elements.

pub mod dot;
mod draw;
pub mod html;
mod layout;
mod model;
mod paint;
mod route;
pub mod svg;
