//! The enforcement points.
