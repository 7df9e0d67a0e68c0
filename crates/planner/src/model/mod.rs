//! The model planner, without its I/O.
//!
//! The `prompt` goes out in a vendor's `api` format, and the `answer` is read as untrusted input.

mod answer;
mod api;
mod prompt;

pub use answer::{grants, unnamed_values};
pub use api::Api;

/// The longest reply that is read, in bytes.
pub const MAX_REPLY: usize = 1 << 20;

/// Why a model's reply gives no plan.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("it is rate-limited (429); try again later")]
    RateLimited,
    #[error("it answered with status {status}: {message}")]
    Status { status: u16, message: String },
    #[error("the model refused to plan this task")]
    Refused,
    #[error("the model's answer was cut short")]
    Truncated,
    #[error("its reply is not a valid plan: {0}")]
    Invalid(String),
}

impl ModelError {
    fn invalid(why: impl ToString) -> ModelError {
        ModelError::Invalid(excerpt(&why.to_string()))
    }
}

/// An endpoint's words get one short line, so that they cannot pose as Bailiwick's own.
fn excerpt(text: &str) -> String {
    let shown = text.chars().take(300);
    shown
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}
