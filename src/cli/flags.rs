//! Turns declared options into clap's arguments, and what clap has matched back into options.

use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches};

use crate::options::{Declaration, Field, Form, Options, Value};

/// Text options whose value may start with a minus sign. After any other, such a word is the next flag.
const SIGNED_TEXT: [&str; 2] = ["signal", "positive"];

/// A request, as a part of a subcommand's arguments.
pub struct Flags<T>(pub T);

/// The arguments of one option. A switch has two, and the later one on a command line wins.
fn arguments(Declaration { name, help, heading, value_name, form, choices, check }: Declaration) -> Vec<Arg> {
    let argument =
        Arg::new(name).long(name.replace('_', "-")).help(help).help_heading((heading != "Options").then_some(heading));
    if form == Form::Switch {
        let negation =
            Arg::new(negation(name)).long(format!("no-{}", name.replace('_', "-"))).overrides_with(name).hide(true);
        return [argument, negation].map(|argument| argument.action(ArgAction::SetTrue)).into();
    }
    let argument = argument.value_name(value_name.map_or_else(|| name.to_uppercase(), String::from));
    let argument = if form == Form::Words { argument.action(ArgAction::Append).value_delimiter(',') } else { argument };
    vec![if choices.is_empty() {
        let checked = move |text| {
            let value = Value::Text(text);
            check(&value).map(|()| value)
        };
        argument
            .allow_hyphen_values(form == Form::Numbers || SIGNED_TEXT.contains(&name))
            .value_parser(OsStringValueParser::new().try_map(checked))
    } else {
        argument.value_parser(PossibleValuesParser::new(choices).map(|word| Value::Text(word.into())))
    }]
}

fn negation(name: &str) -> String {
    format!("no_{name}")
}

/// What was given for one option.
fn given(Declaration { name, form, .. }: &Declaration, matches: &ArgMatches) -> Option<Value> {
    match form {
        Form::Switch => {
            (matches.get_flag(name) || matches.get_flag(&negation(name))).then(|| Value::Flag(matches.get_flag(name)))
        }
        Form::Words => matches.get_many(name).map(|words| Value::List(words.cloned().collect())),
        Form::Numbers | Form::Text => matches.get_one(name).cloned(),
    }
}

impl<T: Options> clap::Args for Flags<T> {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(T::declarations().into_iter().flat_map(arguments))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl<T: Options> clap::FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let mut flags = Self(T::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        for Field { declaration, set } in self.0.fields() {
            let invalid = |reason| clap::Error::raw(ErrorKind::ValueValidation, reason);
            given(&declaration, matches).map_or(Ok(()), |value| set(&value)).map_err(invalid)?;
        }
        Ok(())
    }
}
