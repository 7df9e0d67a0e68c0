//! Getting consent for a proposal, and turning it into a run.

use std::sync::Arc;

use bailiwick_core::{Digest, Held, Manifest, Origin, Scope};
use bailiwick_store::{Approval, ApprovalKind, ApprovalState, Authorized, Event};
use bailiwick_store::{NewApproval, NewRun, Record, Run};

use crate::config::model_grants;
use crate::home::{TENANT, new_id};
use crate::{Bearer, Config, Error, Home, Proposal, Review, TokenError, now};

/// How long a queued plan waits for a person, and then for its start.
const QUEUED_PLAN_MILLIS: u64 = 24 * 60 * 60 * 1000;

/// An installation and one configuration: all that is needed to authorize runs.
pub struct Authority {
    pub home: Home,
    pub config: Config,
}

/// How a run is going to be started.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Launch {
    /// The agent's command, if Bailiwick starts it.
    pub command: Vec<String>,
    pub advisory: bool,
}

/// Who agreed to a proposal. A run cannot be started without one.
#[derive(Debug)]
pub struct Consent {
    approver: String,
    queued_plan: Option<String>,
    /// A person saw the configuration's summary, or waived it.
    accepts_config: bool,
    trial: bool,
}

impl Consent {
    /// Consent that was given beforehand, and so accepts nothing new.
    pub(crate) fn standing(approver: String) -> Consent {
        Consent {
            approver,
            queued_plan: None,
            accepts_config: false,
            trial: false,
        }
    }

    /// Whether the run is to use the pins that are on trial.
    pub fn on_trial(self, trial: bool) -> Consent {
        Consent { trial, ..self }
    }
}

/// A run that has just been authorized.
#[derive(Debug)]
pub struct Started {
    pub run: String,
    pub token: String,
    /// The gateway that its token is for.
    pub audience: String,
    pub expires: u64,
}

impl Authority {
    /// The audience of tokens for the long-lived gateway of this configuration.
    pub fn serving_audience(&self) -> String {
        format!(
            "urn:bailiwick:serve:{}",
            Digest::of(&self.config.path).short()
        )
    }

    /// The audience of tokens for a gateway that lives as long as one run.
    pub fn private_audience() -> Result<String, Error> {
        Ok(format!("urn:bailiwick:run:{}", new_id()?))
    }

    pub fn is_accepted(&self) -> Result<bool, Error> {
        let accepted = self.home.store.accepted_config(&self.config.path)?;
        Ok(accepted == Some(self.config.policy.digest) && self.is_lock_accepted()?)
    }

    /// Accepts the configuration as it now is.
    pub fn accept(&self) -> Result<(), Error> {
        if !self.is_accepted()? {
            self.accept_lock()?;
            self.pin_first(self.config.profile_pins())?;
            let Config { path, policy, .. } = &self.config;
            self.home
                .store
                .accept_config(path, policy.digest, &self.home.user, now())?;
        }
        Ok(())
    }

    /// What accepting would agree to, unless that has been done.
    pub fn unaccepted(&self) -> Result<Option<crate::NewConfiguration>, Error> {
        if self.is_accepted()? {
            return Ok(None);
        }
        Ok(Some(crate::NewConfiguration {
            pins: self.foreign_differences()?,
            ..self.config.summary()
        }))
    }

    pub fn review(&self, proposal: &Proposal, launch: &Launch) -> Result<Review, Error> {
        let mut review = self.config.review(proposal, launch);
        review.configuration = self.unaccepted()?;
        review.unpinned = self.unpinned_servers()?;
        review.parent = proposal
            .parent
            .as_ref()
            .map(|parent| parent.describe(proposal.plan.ttl));
        Ok(review)
    }

    /// The policy's consent, if `auto` covers the proposal, or that of its workflow's approver.
    /// Either counts only under an accepted configuration.
    pub fn automatic_consent(&self, proposal: &Proposal) -> Result<Option<Consent>, Error> {
        let approver = match self.config.is_automatic(proposal) {
            true => Some("policy (auto)".to_owned()),
            false => self.workflow_approver(proposal)?,
        };
        let is_accepted = self.is_accepted()?;
        Ok(approver.filter(|_| is_accepted).map(Consent::standing))
    }

    /// The consent of the operator who runs this process, given in the way that `how` names.
    pub fn own_consent(&self, how: &str) -> Consent {
        Consent {
            approver: format!("{} ({how})", self.home.user),
            queued_plan: None,
            accepts_config: true,
            trial: false,
        }
    }

    /// Queues the proposal. Asked again once that very request is approved, it gives the consent.
    pub fn queued_consent(
        &self,
        proposal: &Proposal,
        launch: &Launch,
    ) -> Result<Result<Consent, Approval>, Error> {
        let Config { path, policy, .. } = &self.config;
        let is_lock_new = !self.is_lock_accepted()?;
        let request = (
            path,
            policy.digest,
            self.config.lock_file.filter(|_| is_lock_new),
            &proposal.plan,
            proposal.broad,
            &proposal.params,
            &proposal.workflow,
            proposal.parent.as_ref().map(|parent| &parent.delegation),
            launch,
        );
        let approval = self.home.store.queue_approval(NewApproval {
            id: new_id()?,
            kind: ApprovalKind::Plan,
            tenant: TENANT.to_owned(),
            user: self.home.user.clone(),
            run: None,
            key: Digest::of(serde_json::to_vec(&request)?),
            body: serde_json::to_string(&self.review(proposal, launch)?)?,
            created: now(),
            expires: now() + QUEUED_PLAN_MILLIS,
        })?;
        Ok(
            match approval
                .approver()
                .filter(|_| approval.state == ApprovalState::Approved)
            {
                Some(approver) => Ok(Consent {
                    approver: format!("{approver} (approval {})", approval.id),
                    queued_plan: Some(approval.id),
                    accepts_config: true,
                    trial: false,
                }),
                None => Err(approval),
            },
        )
    }

    /// Signs the manifest, records the run, and issues its token for the gateway `audience`.
    pub fn start(
        &self,
        proposal: &Proposal,
        launch: &Launch,
        consent: Consent,
        audience: &str,
    ) -> Result<Started, Error> {
        if consent.accepts_config {
            self.accept()?;
        }
        let mut manifest = self.manifest_for(proposal, launch, consent.approver)?;
        manifest.trial = consent.trial;
        self.check_workflow(&manifest, proposal.written.text.as_ref())?;
        self.check_skills(&manifest)?;
        manifest.lock = self.lock_digest()?;
        self.begin(
            &manifest,
            audience,
            consent.queued_plan,
            proposal.written.limits.clone(),
        )
    }

    pub(crate) fn manifest_for(
        &self,
        proposal: &Proposal,
        launch: &Launch,
        approver: String,
    ) -> Result<Manifest, Error> {
        let (run, issued) = (new_id()?, now());
        let expires = issued + proposal.plan.ttl.millis();
        let planned = proposal
            .plan
            .grants
            .iter()
            .map(|grant| (proposal.origin_of(grant), grant.clone()));
        let models = model_grants(&self.config.hosts)
            .into_iter()
            .filter(|_| !launch.advisory);
        let grants = planned.chain(models.map(|grant| (Origin::Model, grant)));
        let held = |(id, (origin, grant))| Held {
            id,
            origin,
            expires,
            counts_as: None,
            grant,
        };
        let mut manifest = Manifest {
            run: run.clone(),
            tenant: TENANT.to_owned(),
            user: self.home.user.clone(),
            approver,
            intent: proposal.plan.intent.clone(),
            workflow: proposal.workflow.clone(),
            params: proposal.params.clone(),
            bundles: proposal.plan.bundles.clone(),
            policy: self.config.policy.digest,
            servers: self
                .config
                .servers
                .iter()
                .map(|(name, entry)| (name.clone(), entry.digest))
                .collect(),
            lock: None,
            trial: false,
            parent: None,
            delegation: None,
            advisory: launch.advisory,
            broad: proposal.broad,
            direct: match launch.advisory {
                true => Vec::new(),
                false => self.config.direct(&proposal.plan.grants),
            },
            issued,
            expires,
            grants: (1..).zip(grants).map(held).collect(),
        };
        if let Some(parent) = &proposal.parent {
            parent.adopt(&mut manifest);
            if !launch.advisory {
                manifest.direct = self.config.direct(&manifest.lasting_grants());
            }
        }
        Ok(manifest)
    }

    /// Signs a run's first manifest and records the run, using up `plan_approval`.
    pub(crate) fn begin(
        &self,
        manifest: &Manifest,
        audience: &str,
        plan_approval: Option<String>,
        limits: Option<bailiwick_store::StartLimits>,
    ) -> Result<Started, Error> {
        let (run, issued, expires) = (manifest.run.clone(), manifest.issued, manifest.expires);
        let token = self.home.tokens.issue(
            &Bearer {
                run: run.clone(),
                expires,
            },
            audience,
        )?;
        let (envelope, digest) = manifest.sign(&self.home.keys.signing)?;
        let new = NewRun {
            id: run.clone(),
            tenant: manifest.tenant.clone(),
            user: manifest.user.clone(),
            workflow: manifest.workflow.clone(),
            intent: manifest.intent.clone(),
            gateway: audience.to_owned(),
            config: self.config.path.clone(),
            started: issued,
            expires,
            manifest: envelope,
            manifest_digest: digest,
            plan_approval,
            limits,
            parent: manifest
                .delegation
                .as_ref()
                .map(|link| bailiwick_store::NewParent {
                    run: link.run.clone(),
                    shares_label: manifest.returns().is_none(),
                }),
        };
        self.home
            .store
            .create_run(new, &authorized(manifest, digest))?;
        Ok(Started {
            audience: audience.to_owned(),
            run,
            token,
            expires,
        })
    }

    /// Issues a new token for a run that is still live, with its counters, label and approvals.
    ///
    /// A confined run gets a new manifest that hands its expansions to the kernel too.
    pub fn resume(&self, prefix: &str, launch: &Launch) -> Result<Started, Error> {
        let run = self.home.find_run(Some(prefix))?;
        let was_launched = run.gateway != self.serving_audience();
        let why = match () {
            () if run.ended.is_some() || now() >= run.expires => Some("it has ended"),
            () if run.config != self.config.path => Some("it belongs to another configuration"),
            () if was_launched == launch.command.is_empty() => {
                Some("use the command that began it, `run` or `start`")
            }
            () if self.home.manifest(&run)?.advisory != launch.advisory => {
                Some("it must be confined, or not, as it was at first")
            }
            () if !self.is_accepted()? => {
                Some("the configuration has changed and has not been accepted")
            }
            () => None,
        };
        if let Some(why) = why {
            return Err(Error::NotResumable { run: run.id, why });
        }
        if let Some(direct) = self.wider_direct(&run)? {
            let next = self.home.manifest(&run)?.expanded(
                run.manifest_digest,
                &[],
                &Origin::Policy,
                now(),
            );
            self.home
                .sign_next(&run, &Manifest { direct, ..next }, None)?;
        }
        let token = self.home.tokens.issue(
            &Bearer {
                run: run.id.clone(),
                expires: run.expires,
            },
            &run.gateway,
        )?;
        Ok(Started {
            run: run.id,
            token,
            audience: run.gateway,
            expires: run.expires,
        })
    }

    /// What the kernel would hold at a new launch, if an expansion has changed that.
    pub fn wider_direct(&self, run: &Run) -> Result<Option<Vec<bailiwick_core::Grant>>, Error> {
        let manifest = self.home.manifest(run)?;
        let names_files = |held: &Held| {
            held.grant
                .resources
                .iter()
                .any(|resource| resource.kind() == "file")
        };
        let may_differ = !manifest.advisory && manifest.expansions().any(names_files);
        Ok(may_differ
            .then(|| self.config.direct(&manifest.lasting_grants()))
            .filter(|direct| *direct != manifest.direct))
    }

    pub fn check_token(&self, token: &str, audience: &str) -> Result<Bearer, TokenError> {
        self.home.tokens.check(token, audience, now())
    }

    /// What a stored run may do under the policy in force.
    pub fn scope(&self, run: &Run) -> Result<Scope, Error> {
        let manifest = self.home.manifest(run)?;
        let ancestors = self.home.ancestors(&manifest)?;
        Ok(Scope::new(manifest, Arc::clone(&self.config.policy)).under(&ancestors))
    }

    /// Says where this version of the configuration is served.
    pub fn announce(&self, url: &str) -> Result<(), Error> {
        Ok(self.home.store.set_gateway(&self.served_as(), url)?)
    }

    pub fn withdraw(&self, url: &str) -> Result<(), Error> {
        Ok(self.home.store.clear_gateway(&self.served_as(), url)?)
    }

    /// A gateway on an older version is not found, since it would enforce another policy.
    pub fn announced(&self) -> Result<Option<String>, Error> {
        Ok(self.home.store.gateway(&self.served_as())?)
    }

    fn served_as(&self) -> String {
        format!("{}#{}", self.config.path, self.config.policy.digest)
    }
}

pub(crate) fn authorized(manifest: &Manifest, digest: Digest) -> Record<'_> {
    let event = Event::Authorized(Authorized {
        user: manifest.user.as_str().into(),
        tenant: manifest.tenant.as_str().into(),
        workflow: manifest.workflow.as_deref().map(Into::into),
        manifest: digest,
        policy: manifest.policy,
        approver: manifest.approver.as_str().into(),
        advisory: manifest.advisory,
        parent: manifest
            .delegation
            .as_ref()
            .map(|link| link.run.as_str().into()),
    });
    Record {
        time: manifest.issued,
        event,
    }
}
