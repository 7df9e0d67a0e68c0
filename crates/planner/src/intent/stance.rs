//! Whether the words at some point of a sentence ask for something, and how far that reaches.

use super::language::Marker;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stance {
    #[default]
    Asked,
    /// After "that" or "whether", before any verb.
    Described,
    /// Within a command that is only talked about.
    Reported,
    /// After "but", which may lead to a command or to an exception.
    Contrasted,
    /// After "except" or "without".
    Excepted,
    /// After "do not".
    Forbidden,
}

/// What joins a verb to the words before it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Joint {
    pub(super) pause: bool,
    pub(super) and: bool,
}

impl Stance {
    pub(super) fn excludes(self) -> bool {
        matches!(
            self,
            Stance::Contrasted | Stance::Excepted | Stance::Forbidden
        )
    }

    pub(super) fn after_marker(self, marker: Marker) -> Stance {
        match (self, marker) {
            (Stance::Reported, Marker::Contrast) => self,
            (_, Marker::Contrast) => Stance::Contrasted,
            (_, Marker::Prohibition | Marker::Disclaimer) => Stance::Forbidden,
            (Stance::Forbidden, _) => self,
            (_, Marker::Exception) => Stance::Excepted,
            (Stance::Asked, Marker::Report) => Stance::Described,
            _ => self,
        }
    }

    /// A ban or a report runs on through a list of verbs. Only ", and" or a new sentence ends it.
    pub(super) fn at_verb(self, Joint { pause, and }: Joint) -> Stance {
        match self {
            Stance::Asked | Stance::Contrasted => Stance::Asked,
            _ if pause && and => Stance::Asked,
            Stance::Described | Stance::Excepted if pause || and => Stance::Asked,
            Stance::Described | Stance::Reported => Stance::Reported,
            Stance::Excepted | Stance::Forbidden => Stance::Forbidden,
        }
    }
}
