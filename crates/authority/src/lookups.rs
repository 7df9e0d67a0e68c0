//! The reads that give a workflow's parameters their values before it is signed.

use bailiwick_core::json::Json;
use bailiwick_core::text::{quoted, suggestion};
use bailiwick_core::{Digest, Grant, Lifetime, Plan, Probe, Verb};
use bailiwick_planner::{Input, Mistake, WrittenPlan};
use serde_json::Value;

use crate::written::TaskFile;
use crate::{Authority, Config, Consent, Disk, Error, Found, Launch, Proposal, ServerConfig};
use crate::{Started, Task};

const LOOKUP_TTL: Lifetime = Lifetime::minutes(5);
const MAX_ANSWER_BYTES: usize = 4096;

/// One read that is still to be made.
#[derive(Debug)]
pub struct Lookup<'c> {
    pub entry: &'c ServerConfig,
    pub probe: &'c Probe,
    /// A JSON object.
    pub inputs: String,
    param: String,
    name: String,
    file: WrittenPlan,
    source: Digest,
}

impl Lookup<'_> {
    /// Leaves the value to a person.
    pub fn unanswered(&self, why: impl ToString) -> Error {
        Error::Unanswered {
            lookup: self.name.clone(),
            param: self.param.clone(),
            why: why.to_string().trim_end_matches('.').to_owned(),
        }
    }
}

impl Config {
    /// The lookups of `task` whose parameters were given no value.
    pub fn lookups(&self, task: &Task) -> Result<Vec<Lookup<'_>>, Error> {
        let TaskFile { source, given, .. } = match task {
            Task::Workflow { name, values } => self.workflow_file(name, values)?,
            Task::PlanFile { path, values } => TaskFile::read(path, values)?,
            _ => return Ok(Vec::new()),
        };
        let file: WrittenPlan = source.parse()?;
        let lookup = |(param, name): (&str, &str)| {
            // No server sees a value of the wrong type.
            file.check_given(given, &self.context())?;
            let (entry, probe) = self.find_lookup(&file, param, name)?;
            let inputs = file.inputs(param, given).into_iter();
            Ok(Lookup {
                entry,
                probe,
                inputs: Value::from_iter(inputs.map(|(key, it)| (key, to_json(it)))).to_string(),
                param: param.to_owned(),
                name: name.to_owned(),
                file: file.clone(),
                source: Digest::of(source.text()),
            })
        };
        let open = file.lookups().filter(|it| !given.contains_key(it.0));
        let all: Result<_, Mistake> = open.map(lookup).collect();
        Ok(all.map_err(|mistake| source.mistake(mistake))?)
    }

    /// The lookup `name`, if a profile has it and `param` gives it the inputs that it takes.
    pub(crate) fn find_lookup(
        &self,
        file: &WrittenPlan,
        param: &str,
        name: &str,
    ) -> Result<(&ServerConfig, &Probe), Mistake> {
        let mut known = Vec::new();
        for (server, entry) in &self.servers {
            let lookups = entry.server.profile.lookups.iter();
            known.extend(lookups.map(|(key, probe)| (format!("{server}.{key}"), entry, probe)));
        }
        let Some(&(_, entry, probe)) = known.iter().find(|it| it.0 == name) else {
            let advice = suggestion(name, known.iter().map(|it| it.0.as_str()));
            let problem = format!("no profile has the lookup {}; {advice}", quoted(name));
            return Err(Mistake::new(name, problem));
        };
        let takes =
            std::collections::BTreeSet::from_iter(probe.with.values().map(|it| it.to_string()));
        if !file.inputs(param, &Default::default()).keys().eq(&takes) {
            let takes = Vec::from_iter(takes).join(", ");
            let problem = format!("`with` must give {} exactly: {takes}", quoted(name));
            return Err(Mistake::new(name, problem));
        }
        Ok((entry, probe))
    }

    /// Keeps the answer in a lookup's result, if it has exactly one and of the right type.
    pub fn take_answer(
        &self,
        lookup: &Lookup<'_>,
        result: &str,
        found: &mut Found,
    ) -> Result<(), Error> {
        let answer = lookup.probe.answer(result);
        let answer = answer
            .filter(|answer| answer.len() <= MAX_ANSWER_BYTES)
            .ok_or_else(|| lookup.unanswered("its result does not hold exactly one value"))?;
        let checked = lookup
            .file
            .check_one(&lookup.param, &answer, &self.context());
        checked.map_err(|why| lookup.unanswered(why))?;
        found.source = Some(lookup.source);
        found.values.insert(lookup.param.clone(), answer);
        Ok(())
    }
}

impl Authority {
    /// Starts the run that a lookup is made in, so that it is decided and recorded like any call.
    ///
    /// It has no agent. Its grant only lets a confined server reach what it is asked for.
    pub fn start_lookup(&self, lookup: &Lookup<'_>, yes: bool) -> Result<Started, Error> {
        if !yes && !self.is_accepted()? {
            return Err(Error::LookupUnaccepted);
        }
        let (server, policy) = (&lookup.entry.server, &self.config.policy);
        let inputs = Json::lenient(&lookup.inputs).ok().and_then(Json::as_object);
        let arguments = inputs.and_then(|inputs| lookup.probe.arguments(&inputs));
        let arguments = arguments.as_deref().and_then(|it| Json::lenient(it).ok());
        let arguments = arguments.ok_or_else(|| lookup.unanswered("an input is missing"))?;
        let call = server.lower_probe(lookup.probe, arguments, &Disk, &policy.vocabulary);
        let reads = call.map_err(|why| lookup.unanswered(why))?.reads();
        let grants = reads.into_iter().map(|read| Grant::new(Verb::Read, [read]));
        let (plan, _) = policy.cut(&Plan {
            intent: format!("Look up {} with {}", lookup.name, lookup.inputs),
            ttl: LOOKUP_TTL,
            bundles: Vec::new(),
            grants: grants.collect(),
        });
        self.start_agentless(plan, "policy (lookup)")
    }

    /// Starts a run for a gateway that lives only to make the operator's own requests.
    pub(crate) fn start_agentless(&self, plan: Plan, approver: &str) -> Result<Started, Error> {
        let launch = Launch {
            command: Vec::new(),
            advisory: true,
        };
        let consent = Consent::standing(approver.to_owned());
        let audience = Authority::private_audience()?;
        self.start(&Proposal::bare(plan), &launch, consent, &audience)
    }
}

fn to_json(Input { text, is_bare }: Input) -> Value {
    // A number that would not survive as it is goes as text.
    let bare = text.parse::<Value>().ok();
    bare.filter(|value| is_bare && *value.to_string() == *text)
        .unwrap_or(Value::String(text))
}
