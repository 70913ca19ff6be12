//! Reads the values of `--retain-except`.

use std::ffi::OsStr;

use clap::builder::{StringValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, Command};

use crate::games::SparingLabel;
use crate::rpc::check_label;

/// A flag holds one label, whose value may have a comma as `White=Tal, Mikhail` does. A variable cannot be repeated, so
/// there commas separate labels.
#[derive(Clone)]
pub(super) struct SparingParser;

impl TypedValueParser for SparingParser {
    type Value = Box<[SparingLabel]>;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, text: &OsStr) -> Result<Self::Value, clap::Error> {
        self.parse_ref_(command, arg, text, ValueSource::CommandLine)
    }

    fn parse_ref_(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        text: &OsStr,
        source: ValueSource,
    ) -> Result<Self::Value, clap::Error> {
        let is_separator = move |letter: char| letter == ',' && source == ValueSource::EnvVariable;
        let labels = move |text: String| text.split(is_separator).map(label).collect::<Result<Self::Value, _>>();
        StringValueParser::new().try_map(labels).parse_ref(command, arg, text)
    }
}

/// A label that no game can have is a mistake, and would let the games be deleted that it was meant to spare.
fn label(text: &str) -> Result<SparingLabel, String> {
    let (key, value) = text.split_once('=').map_or((text, None), |(key, value)| (key, Some(value)));
    check_label("label", key, value.unwrap_or_default()).map_err(|error| error.message)?;
    Ok(SparingLabel { key: key.to_owned(), value: value.map(str::to_owned) })
}
