//! Making the read behind a looked-up parameter.

use bailiwick_authority::Lookup;
use bailiwick_core::json::Json;

use super::Visit;
use super::outcome::Errand;
use super::replies::Failure;
use crate::Gateway;

impl Gateway {
    /// The fields of the lookup's result, or why there are none.
    pub async fn look_up(&self, token: &str, lookup: &Lookup<'_>) -> Result<String, String> {
        let run = self.run_of(token).map_err(|_| "its run was ended")?;
        let inputs = Json::lenient(&lookup.inputs).map_err(|why| why.to_string())?;
        let visit = Visit {
            gateway: self,
            run: &run,
            endpoint: None,
            parent: None,
        };
        let errand = Errand {
            visit: &visit,
            entry: lookup.entry,
            tool: None,
            arguments: inputs,
        };
        let inputs = inputs.as_object().unwrap_or_default();
        match errand.try_probe(lookup.probe, &inputs).await {
            Some(Ok(fields)) => Ok(fields),
            Some(Err(Failure::Refused(it) | Failure::Invalid(it))) => Err(it.reason),
            Some(Err(Failure::Unavailable(problem))) => Err(problem),
            None => Err("the server answered with an error, or with nothing".to_owned()),
        }
    }
}
