//! Exact decimal amounts.

use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;

/// A decimal of up to 28 digits. Nothing is ever rounded: what does not fit is an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(Decimal);

/// The text is not a number that fits an [`Amount`].
#[derive(Debug, thiserror::Error)]
#[error("expected a decimal number of at most 28 digits, such as 12.50")]
pub struct NotAnAmount;

impl Amount {
    pub const ZERO: Amount = Amount(Decimal::ZERO);
    pub const ONE: Amount = Amount(Decimal::ONE);

    /// The exact sum, if it fits.
    pub fn checked_add(self, other: Amount) -> Option<Amount> {
        let scale = self.0.scale().max(other.0.scale());
        let units = |d: Decimal| {
            d.mantissa()
                .checked_mul(10_i128.checked_pow(scale - d.scale())?)
        };
        let sum = units(self.0)?.checked_add(units(other.0)?)?;
        let sum = Decimal::try_from_i128_with_scale(sum, scale).ok()?;
        Some(Amount(sum.normalize()))
    }

    /// The exact difference, if it fits.
    pub fn checked_sub(self, other: Amount) -> Option<Amount> {
        self.checked_add(Amount(-other.0))
    }
}

impl From<u64> for Amount {
    fn from(count: u64) -> Self {
        Amount(count.into())
    }
}

impl FromStr for Amount {
    type Err = NotAnAmount;
    fn from_str(text: &str) -> Result<Self, NotAnAmount> {
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i8 = exponent.parse().map_err(|_| NotAnAmount)?;
        // The library skips underscores, where a backend's parser would stop.
        if digits.contains('_') {
            return Err(NotAnAmount);
        }
        let base = Decimal::from_str_exact(digits)
            .map_err(|_| NotAnAmount)?
            .normalize();
        let scale = i64::from(base.scale()) - i64::from(exponent);
        let shift = u32::try_from(-scale).unwrap_or(0);
        let units = 10_i128
            .checked_pow(shift)
            .and_then(|p| p.checked_mul(base.mantissa()));
        let scale = u32::try_from(scale).unwrap_or(0);
        let exact = Decimal::try_from_i128_with_scale(units.ok_or(NotAnAmount)?, scale);
        Ok(Amount(exact.map_err(|_| NotAnAmount)?.normalize()))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

crate::serde_as_text!(Amount);

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(text: &str) -> Amount {
        text.parse().unwrap()
    }

    #[test]
    fn arithmetic_is_exact_or_fails() {
        assert_eq!(
            amount("0.1").checked_add(amount("0.2")),
            Some(amount("0.3"))
        );
        assert!(amount("9007199254740993") > amount("9007199254740992"));
        assert_eq!(amount("1.25e2"), amount("125"));
        assert_eq!(amount("125E-2"), amount("1.25"));
        assert_eq!(amount("1e20").checked_add(amount("1e-20")), None);
    }

    #[test]
    fn what_would_be_rounded_or_misread_is_refused() {
        for text in [
            "12.00000000000000000000000000001",
            "1e99",
            "1e-99",
            "1_0",
            "",
            "NaN",
            "1,5",
        ] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
    }
}
