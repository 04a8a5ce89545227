//! Helpers for both test programs.

use assert_cmd::Command;
use serde_json::Value;

pub fn lee_barber() -> Value {
    serde_json::from_str(include_str!("../fixtures/lee_barber.json")).unwrap()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> Value {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.json().as_array().unwrap().clone()
    }
}

/// Runs the real binary on a command line, split as a shell would.
pub fn flipfit(arguments: &str) -> Run {
    flipfit_with(&[], arguments)
}

/// The same with these environment variables. `FLIPFIT_BINARY` names the binary, for tests that were built elsewhere.
pub fn flipfit_with(variables: &[(&str, &str)], arguments: &str) -> Run {
    let mut command = Command::new(std::env::var_os("FLIPFIT_BINARY").unwrap_or(env!("CARGO_BIN_EXE_flipfit").into()));
    if !variables.is_empty() {
        command.env_remove("CUDA_VISIBLE_DEVICES").envs(variables.iter().copied());
    }
    let output = command.args(shlex::split(arguments).unwrap()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn quoted(path: &std::path::Path) -> String {
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}
