//! What a citation names, and its id.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Law,
    EmergencyLaw,
    PresidentialDecree,
    LegislativeDecree,
    RoyalDecree,
    /// An act of legislative content.
    LegislativeAct,
    CabinetAct,
    MinisterialDecision,
    /// Of any other authority.
    Decision,
    Gazette,
    Constitution,
    Code,
    Treaty,
    Judgment,
    Opinion,
    EuRegulation,
    EuDirective,
    EuDecision,
    EuFrameworkDecision,
    EuRecommendation,
    /// Nothing in the text says of which kind.
    EuAct,
    EuTreaty,
    EuJudgment,
}

impl Kind {
    /// The abbreviation before its number, and its code in Nomothesia's ELI addresses or in CELEX.
    fn abbreviation_and_code(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Law => ("ν.", Some("law")),
            Self::EmergencyLaw => ("α.ν.", None),
            Self::PresidentialDecree => ("π.δ.", Some("pd")),
            Self::LegislativeDecree => ("ν.δ.", None),
            Self::RoyalDecree => ("β.δ.", None),
            Self::LegislativeAct => ("ΠΝΠ", Some("la")),
            Self::CabinetAct => ("ΠΥΣ", Some("amc")),
            Self::MinisterialDecision => ("ΥΑ", None),
            Self::Decision => ("απόφαση", None),
            Self::EuRegulation => ("Κανονισμός", Some("R")),
            Self::EuDirective => ("Οδηγία", Some("L")),
            Self::EuDecision => ("Απόφαση", Some("D")),
            Self::EuFrameworkDecision => ("Απόφαση-πλαίσιο", Some("F")),
            Self::EuRecommendation => ("Σύσταση", Some("H")),
            _ => ("", None),
        }
    }

    pub fn is_european(self) -> bool {
        matches!(
            self,
            Self::EuRegulation
                | Self::EuDirective
                | Self::EuDecision
                | Self::EuFrameworkDecision
                | Self::EuRecommendation
                | Self::EuAct
        )
    }

    pub fn is_decree(self) -> bool {
        matches!(self, Self::PresidentialDecree | Self::LegislativeDecree | Self::RoyalDecree)
    }
}

/// The address that Nomothesia gives an act of the kind with this code.
pub fn eli(code: &str, year: impl std::fmt::Display, number: &str) -> Option<String> {
    let is_plain = number.bytes().all(|byte| byte.is_ascii_digit());
    is_plain.then(|| format!("http://legislation.di.uoa.gr/eli/{code}/{year}/{number}"))
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Act {
    pub kind: Kind,
    pub number: Option<String>,
    pub year: Option<u32>,
    /// The issue that it is said to be in, such as `Α΄ 147`.
    pub gazette: Option<String>,
    /// The same for every spelling of one act.
    pub id: Option<String>,
    /// Its short form, for people.
    pub name: String,
}

impl Act {
    pub(super) fn named(kind: Kind, id: Option<String>, name: String) -> Self {
        Self { kind, number: None, year: None, gazette: None, id, name }
    }

    pub(super) fn numbered(kind: Kind, number: String, year: u32) -> Self {
        let (abbreviation, code) = kind.abbreviation_and_code();
        let id = match code {
            Some(code) if kind.is_european() => Some(format!("3{year}{code}{number:0>4}")),
            _ if kind == Kind::EuAct => None,
            _ => code.and_then(|code| eli(code, year, &number)).or_else(|| {
                // Protocol numbers are typed with and without their dots, and a citation may not say whose a decision is.
                let kind = if kind == Kind::MinisterialDecision { Kind::Decision } else { kind };
                Some(format!("{kind}/{year}/{}", number.replace(['.', ' ', '\''], "").to_uppercase()))
            }),
        };
        let is_year_first = kind.is_european() && (kind != Kind::EuRegulation || year >= 2015);
        let name = if is_year_first {
            format!("{abbreviation} {}/{number}", if year < 1999 { year % 100 } else { year })
        } else {
            format!("{abbreviation} {number}/{year}")
        };
        Self { number: Some(number), year: Some(year), ..Self::named(kind, id, name.trim().into()) }
    }

    pub(super) fn dated(kind: Kind, day: u32, month: u32, year: u32) -> Self {
        let name = format!("{} της {day}.{month}.{year}", kind.abbreviation_and_code().0);
        Self { year: Some(year), ..Self::named(kind, Some(format!("{kind}/{year}-{month:02}-{day:02}")), name) }
    }
}
