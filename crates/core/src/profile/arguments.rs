//! Checking that a profile accounts for every argument of a call.

use super::{EffectRule, Tool, Unreadable};
use crate::Selector;
use crate::json::{Json, Object};

impl Tool {
    /// The kinds that it touches by an argument in a language, beside its `effects`.
    pub(crate) fn parsed_kinds(&self) -> impl Iterator<Item = &'static str> {
        let programs = self.shell.iter().map(|_| "program");
        programs.chain(self.sql.iter().map(|_| "table"))
    }

    pub(super) fn classified(&self) -> impl Iterator<Item = &Selector> {
        self.effects
            .iter()
            .flat_map(EffectRule::arguments)
            .chain(&self.shell)
            .chain(&self.sql)
            .chain(&self.text)
            .chain(&self.inert)
    }

    pub(super) fn check_arguments(&self, arguments: &Object<'_>) -> Result<(), Unreadable> {
        self.check_classified(arguments, &[])?;
        for (selector, shape) in &self.shape {
            let fits = |value: &Json<'_>| value.as_scalar().is_some_and(|text| shape.fits(&text));
            if !selector.present(arguments).iter().all(fits) {
                let (argument, shape) = (selector.to_string(), shape.to_string());
                return Err(Unreadable::Misshapen { argument, shape });
            }
        }
        Ok(())
    }

    fn check_classified(&self, object: &Object<'_>, above: &[&str]) -> Result<(), Unreadable> {
        for (key, value) in object.iter() {
            let path = || above.iter().copied().chain([key]);
            let reaching = self
                .classified()
                .filter(|s| s.keys().take(above.len() + 1).eq(path()));
            match reaching.map(|selector| selector.keys().count()).min() {
                None => {
                    return Err(Unreadable::Unclassified(
                        path().collect::<Vec<_>>().join("."),
                    ));
                }
                Some(depth) if depth == above.len() + 1 || value.is_null() => {}
                Some(_) => {
                    let path: Vec<&str> = path().collect();
                    for item in value.as_array().unwrap_or_else(|| vec![value]) {
                        let inner = item
                            .as_object()
                            .ok_or_else(|| Unreadable::Unclassified(path.join(".")))?;
                        self.check_classified(&inner, &path)?;
                    }
                }
            }
        }
        Ok(())
    }
}
