//! Tests of the decision, from a request's text to its verdict.

mod bundled;
mod containment;
mod delegation;
mod disk;
mod laws;
mod limits;
mod lowering;
mod patterns;
mod prohibitions;
mod requests;
mod run;
mod shell;
mod sql;
