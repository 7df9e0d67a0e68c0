//! The side that faces agents.
