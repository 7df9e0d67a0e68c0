//! The operator's labels, and how one call moves labels between its run and its resources.

use std::collections::BTreeMap;
use std::io;

use crate::decide::unwalkable;
use crate::{
    Call, Class, Context, Denial, Effect, Files, HeldClass, Label, Resource, Source, Sources,
};
use crate::{Template, Trust, Verb, Vocabulary};

/// The `labels` section of a configuration.
#[derive(Debug, Default)]
pub struct Labelling {
    /// What outsiders cannot have written, unless a labelled run has since written it.
    pub trusted: Vec<Resource>,
    pub classes: BTreeMap<String, Confidential>,
    /// The hosts that serve the agent's model, by name.
    pub models: BTreeMap<String, Resource>,
}

/// One confidential class.
#[derive(Debug)]
pub struct Confidential {
    pub resources: Vec<Resource>,
    pub may_reach: Vec<Resource>,
    /// Destinations that hold a workflow's parameters.
    pub may_reach_by_parameter: Vec<Template>,
    /// The model hosts that must not receive it.
    pub not_to_models: Vec<String>,
}

/// How a call moves labels. The store carries it out, in the commit that lets the call go.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// What the run gains, by the configuration and the profile.
    pub raise: Label,
    /// What the written resources gain from the read ones, besides the run's own label.
    pub carried: Label,
    /// Where inherited labels are looked for, once the call has returned.
    pub reads: Vec<Resource>,
    /// What inherits the run's label, before the call is sent.
    pub writes: Vec<Resource>,
}

/// Who reads, and when.
#[derive(Clone, Copy)]
pub struct Reader<'r> {
    pub run: &'r str,
    pub params: &'r BTreeMap<String, String>,
    pub time: u64,
}

impl Labelling {
    pub(crate) fn flow(
        &self,
        call: &Call<'_>,
        label: &Label,
        reader: Reader<'_>,
        files: &dyn Files,
        vocabulary: &Vocabulary,
    ) -> Result<Flow, Denial> {
        let mut flow = Flow::default();
        // Only the proxy's own traffic is the model's. A tool that reaches the same host is not.
        let is_request = matches!(call.operation, crate::Operation::Http { .. });
        let counts = |effect: &&Effect| {
            !(call.is_probe || (is_request && self.model_of(&effect.resource).is_some()))
        };
        let effects = || call.effects.iter().filter(counts);
        flow.writes.extend(
            effects()
                .filter(|effect| effect.writes())
                .map(|effect| effect.resource.clone()),
        );
        let has_reads = effects().any(Effect::reads);
        for effect in effects() {
            let is_source = effect.reads() || !has_reads;
            let raises = call.trust == Trust::Untrusted && !label.untrusted.more;
            let carries = effect.reads() && !flow.writes.is_empty();
            if is_source && (raises || carries) && !self.trusts(&effect.resource) {
                let source = reader.source(&effect.resource);
                flow.carried
                    .untrusted
                    .first
                    .extend((carries && flow.carried.untrusted.is_empty()).then(|| source.clone()));
                if raises
                    && !label
                        .untrusted
                        .first
                        .iter()
                        .any(|known| known.resource == source.resource)
                {
                    flow.raise.untrusted.add(source);
                }
            }
            if effect.reads() {
                flow.reads.push(effect.shown());
                let classes = self
                    .classes_in(effect, reader, files, vocabulary)
                    .map_err(unwalkable(effect))?;
                flow.carried.join(&classes);
                if !label.has_classes_of(&classes) {
                    flow.raise.join(&classes);
                }
            }
        }
        Ok(flow)
    }

    /// The label of all that lies under `pattern`, by the configuration alone.
    pub fn of_direct(
        &self,
        pattern: &Resource,
        with_classes: bool,
        reader: Reader<'_>,
        vocabulary: &Vocabulary,
    ) -> Label {
        let overlapping = self.classes.iter().filter(|(_, class)| {
            with_classes && class.resources.iter().any(|r| r.overlaps(pattern))
        });
        let mut label = Label {
            classes: overlapping
                .map(|class| held(class, pattern, reader, vocabulary))
                .collect(),
            ..Label::default()
        };
        label
            .untrusted
            .first
            .extend((!self.trusts(pattern)).then(|| reader.source(pattern)));
        label
    }

    /// Whether some of `pattern` is in a confidential class.
    pub fn is_confidential(&self, pattern: &Resource) -> bool {
        self.confidential_resources()
            .any(|resource| resource.overlaps(pattern))
    }

    pub fn confidential_resources(&self) -> impl Iterator<Item = &Resource> {
        self.classes.values().flat_map(|class| &class.resources)
    }

    /// Whether a class may not go to this effect's resource.
    pub(crate) fn keeps_from(
        &self,
        held: &HeldClass,
        effect: &Effect,
        vocabulary: &Vocabulary,
    ) -> bool {
        let stays_in = effect.stays_in(vocabulary);
        // A class that the configuration no longer has may go nowhere.
        let class = self.classes.get(&held.name);
        let mut allowed = class
            .iter()
            .flat_map(|class| &class.may_reach)
            .chain(&held.may_reach);
        match self.model_of(&effect.resource) {
            Some(model) => {
                class.is_some_and(|class| class.not_to_models.iter().any(|name| name == model))
            }
            None => !stays_in && !allowed.any(|pattern| pattern.contains(&effect.resource)),
        }
    }

    pub(crate) fn model_of(&self, resource: &Resource) -> Option<&str> {
        self.models
            .iter()
            .find(|(_, host)| host.contains(resource))
            .map(|(name, _)| name.as_str())
    }

    fn trusts(&self, resource: &Resource) -> bool {
        self.trusted
            .iter()
            .any(|pattern| pattern.contains(resource))
    }

    fn classes_in(
        &self,
        effect: &Effect,
        reader: Reader<'_>,
        files: &dyn Files,
        vocabulary: &Vocabulary,
    ) -> io::Result<Label> {
        let mut label = Label::default();
        for class in &self.classes {
            let patterns = || class.1.resources.iter();
            let as_written = effect
                .as_written
                .iter()
                .any(|name| patterns().any(|pattern| pattern.contains(name)));
            if as_written
                || effect
                    .first_touched(patterns().map(|pattern| (pattern, ())), files)?
                    .is_some()
            {
                label
                    .classes
                    .push(held(class, &effect.resource, reader, vocabulary));
            }
        }
        Ok(label)
    }
}

fn held(
    (name, class): (&String, &Confidential),
    resource: &Resource,
    reader: Reader<'_>,
    vocabulary: &Vocabulary,
) -> HeldClass {
    let context = Context {
        directory: None,
        home: None,
        files: None,
        vocabulary,
    };
    let filled = |template: &Template| {
        template
            .resolve(
                &|name| reader.params.get(name).map(String::as_str),
                &context,
            )
            .ok()
    };
    HeldClass {
        name: name.clone(),
        may_reach: class
            .may_reach_by_parameter
            .iter()
            .filter_map(filled)
            .collect(),
        sources: Sources {
            first: vec![reader.source(resource)],
            more: false,
        },
    }
}

impl Reader<'_> {
    fn source(&self, resource: &Resource) -> Source {
        Source {
            resource: resource.to_string(),
            run: self.run.to_owned(),
            time: self.time,
            origin: None,
        }
    }
}

impl Call<'_> {
    /// The resources that its result comes from.
    pub fn reads(&self) -> Vec<Resource> {
        let reading = self.effects.iter().filter(|effect| effect.reads());
        reading.map(Effect::shown).collect()
    }
}

impl Effect {
    fn reads(&self) -> bool {
        self.class == Class::Observe || self.verb == Verb::Read
    }

    /// Whose inherited labels a read gets. A listing shows names that the writers below it chose.
    fn shown(&self) -> Resource {
        let mut place = self.resource.place();
        if self.verb != Verb::List || place.is_tree || self.resource.kind() != "file" {
            return self.resource.clone();
        }
        place.is_tree = true;
        place.resource()
    }

    /// Whether it can leave the agent's text where someone may read it later.
    fn writes(&self) -> bool {
        !self.reads() && !matches!(self.verb, Verb::Delete | Verb::Exec)
    }
}
