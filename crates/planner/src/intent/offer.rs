//! One effect of one tool, and the resources that it can have.

use bailiwick_core::{
    Class, Context, EffectRule, Resource, ResourceError, Server, Template, Tool, Verb,
};

#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    pub(super) server: &'a Server,
    pub(super) tool_name: &'a str,
    pub(super) tool: &'a Tool,
    pub(super) rule: &'a EffectRule,
}

impl<'a> Offer<'a> {
    /// The placeholders that a call fills, as opposed to the server's variables.
    pub(super) fn arguments(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let placeholders = self.rule.resource.placeholders();
        placeholders.filter(|name| !name.starts_with('$'))
    }

    /// Its resource, with `values` as its arguments in order.
    pub(super) fn fill(
        &self,
        values: &[&str],
        context: &Context<'_>,
    ) -> Result<Resource, ResourceError> {
        let value = |name: &str| match name.strip_prefix('$') {
            Some(variable) => self.server.vars.get(variable).map(String::as_str),
            None => {
                let position = self.arguments().position(|argument| argument == name)?;
                values.get(position).copied()
            }
        };
        self.rule.resource.resolve(&value, context)
    }

    pub(super) fn observes(&self) -> bool {
        Verb::Read.covers(&self.rule.verb)
            || self.server.profile.verbs.get(&self.rule.verb) == Some(&Class::Observe)
    }

    pub(super) fn creates(&self) -> bool {
        matches!(self.leading_word(), "create" | "new")
    }

    /// All that its calls could touch.
    pub(super) fn widest(&self, context: &Context<'_>) -> Option<Resource> {
        let mut written = self.rule.resource.to_string();
        for argument in self.arguments() {
            let placeholder = format!("{{{argument}}}");
            let any = match written.strip_suffix(&placeholder) {
                Some("mail:") => "*@**",
                Some(before) if before.ends_with([':', '/']) => "**",
                _ => "*",
            };
            written = written.replace(&placeholder, any);
        }
        self.pattern(&written, context)
    }

    /// Its resources whose one argument is `title`, with anything in each `{blank}`.
    pub(super) fn fill_blanks(&self, title: &str, context: &Context<'_>) -> Option<Resource> {
        let mut parts = title.split('{');
        let mut pattern = parts.next()?.to_owned();
        for part in parts {
            pattern = format!(
                "{}*{}",
                pattern.trim_end_matches('*'),
                part.split_once('}')?.1
            );
        }
        let placeholder = format!("{{{}}}", self.arguments().next()?);
        let written = self
            .rule
            .resource
            .to_string()
            .replace(&placeholder, &pattern);
        self.pattern(&written, context)
            .filter(|_| !title.contains(['*', '\\', '/']))
    }

    fn pattern(&self, written: &str, context: &Context<'_>) -> Option<Resource> {
        let variable = |name: &str| Some(self.server.vars.get(name.strip_prefix('$')?)?.as_str());
        written
            .parse::<Template>()
            .ok()?
            .resolve(&variable, context)
            .ok()
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        self.tool.words.iter().any(|own| own.to_lowercase() == word)
    }

    /// The word that the tool's name starts with, such as `close` in `close_ticket`.
    pub(super) fn leading_word(&self) -> &'a str {
        let ends_word = |c: char| !c.is_lowercase();
        self.tool_name.split(ends_word).next().unwrap_or_default()
    }
}
