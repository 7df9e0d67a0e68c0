//! Holding a tool to the output schema that it lists.

use bailiwick_core::Control;
use bailiwick_mcp::upstream::{OutputError, OutputSchema};
use bailiwick_mcp::wire::Reply;

use super::Visit;
use super::calls::has_failed;
use super::replies::Failure;
use crate::mediate::Subject;
use crate::refusal::Refusal;

impl Visit<'_> {
    /// Refuses a call whose result could never be released, before it has any effect.
    pub(super) async fn require_usable(
        &self,
        subject: &Subject<'_>,
        schema: Option<&OutputSchema>,
    ) -> Result<(), Failure> {
        if schema.is_none_or(OutputSchema::is_usable) {
            return Ok(());
        }
        let reason = format!("The call was not sent: {}.", OutputError::Unusable);
        Err(self.broken_promise(subject, reason).await)
    }

    /// Withholds a result that does not fit. An error is not held to the schema.
    pub(super) async fn as_promised(
        &self,
        subject: &Subject<'_>,
        schema: Option<&OutputSchema>,
        reply: Reply,
    ) -> Result<Reply, Failure> {
        if let (Some(schema), Reply::Result(body)) = (schema, &reply)
            && !has_failed(&reply)
            && let Err(flaw) = schema.check(body)
        {
            let reason = format!("The call was carried out, but its result was withheld: {flaw}.");
            return Err(self.broken_promise(subject, reason).await);
        }
        Ok(reply)
    }

    async fn broken_promise(&self, subject: &Subject<'_>, reason: String) -> Failure {
        let refusal = Refusal::new(Control::Egress, "output_schema", reason);
        self.refuse(subject, refusal).await.into()
    }
}
