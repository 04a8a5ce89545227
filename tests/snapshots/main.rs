//! What the real binary prints and writes: every command, its help, and its main errors.
//!
//! After a deliberate change, run this with INSTA_UPDATE=always and read the diff of `expected/`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Runs `script`, one command for each line, in a fresh copy of the fixtures, and compares the transcript.
/// Besides flipfit's own commands it may `cat` a file or `ls` a folder.
fn check(name: &str, script: &str) {
    let folder = tempfile::tempdir().unwrap();
    copy(Path::new("tests/fixtures"), folder.path());
    let lines = script.lines().map(str::trim).filter(|line| !line.is_empty());
    let transcript: String = lines.map(|line| format!("$ {line}\n{}\n", portable(&run(line, folder.path())))).collect();
    insta::with_settings!({ snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, transcript);
    });
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn run(line: &str, folder: &Path) -> String {
    let words = shlex::split(line).unwrap();
    match words[0].as_str() {
        "cat" => fs::read_to_string(folder.join(&words[1])).unwrap(),
        "ls" => {
            let entries = fs::read_dir(folder.join(&words[1])).unwrap();
            let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
            names.sort();
            names.join(" ") + "\n"
        }
        _ => {
            // flipfit is built without OpenGL, so asking for it hides the machine's adapters.
            let environment = [("WGPU_BACKEND", "gl"), ("COLUMNS", "100")];
            let mut command = Command::new(env!("CARGO_BIN_EXE_flipfit"));
            let output = command.args(&words[1..]).envs(environment).current_dir(folder).output().unwrap();
            let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
            let stderr: String = stderr.lines().map(|line| format!("2> {line}").trim_end().to_owned() + "\n").collect();
            format!("{stdout}{stderr}[exit {}]\n", output.status.code().unwrap())
        }
    }
}

/// Without what differs between machines: times, and the digits that depend on the instruction set.
fn portable(text: &str) -> String {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r" in \S+ s \(\d+ fits/s\) after \S+ s of start-up",
            r"(?m)^ *(\w+) +\S+ +(\S+) +(ok|FAILED).*$",
            r"-?\d+\.\d{8,}(e-?\d+)?",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [timing, check_of_verify, long_number] = &*PATTERNS;
    let rounded = |found: &Captures| match found[0].parse::<f64>().unwrap() {
        value if value.abs() < 1e-9 => "0.0".into(),
        value => format!("{value:.4e}").parse::<f64>().unwrap().to_string(),
    };
    let text = timing.replace_all(text, "");
    long_number.replace_all(&check_of_verify.replace_all(&text, "$1 $2 $3"), rounded).into_owned()
}

#[test]
fn help() {
    let commands =
        ["", "sweep", "threshold", "verify", "fit", "predict", "reproduce", "merge", "summary", "plot", "devices"];
    check("help", &commands.map(|command| format!("flipfit {command} -h\n")).concat());
}

#[test]
fn synthetic_sweeps() {
    check(
        "synthetic_sweeps",
        "flipfit sweep --backend reference --n 60,200 --d 3 --rho 0:0.2:0.1 --trials 20
        flipfit sweep --backend reference --n 100 --d 3 --rho 0.1 --trials 5 --format json
        flipfit sweep --backend reference --n 100 --d 3 --rho 0,0.2 --trials 5 --l2 0.1 --loss logistic,squared-hinge,square,unhinged,t-logistic,tangent --estimator plain,smoothed,corrected --format csv -q
        flipfit sweep --backend reference --n 100 --d 2 --signal 4*x1-2 --features uniform --intercept --noise boundary --rho 0.3 --trials 4 -q
        flipfit sweep --backend reference --source long-servedio --gamma 1/24 --loss logistic,unhinged --rho 0.1 --rho-negative 0.3 --trials 4 -q
        flipfit sweep --backend reference --source mease --n 100 --independent --rho 0,0.1 --class-weights 2,1 --trials 4 -q
        flipfit sweep --backend reference --n 100 --d 3 --clean-fraction 0.3 --noisy-weight 0.5 --rho 0.2 --method gd --trials 4 -q
        flipfit sweep --backend reference --n 50 --d 3 --kernel rbf --test-size 80 --splits 2 --rho 0,0.2 --trials 4 -q
        flipfit sweep --backend reference --n 4 --d 2 --rho 0,0.4 --trials 1 --first-trial 3 --seed 5 --export trial.csv -q
        cat trial.csv",
    );
}

#[test]
fn sweeps_on_files() {
    check(
        "sweeps_on_files",
        "flipfit sweep --backend reference --data tables/rare_level.csv --loss logistic,hinge,unhinged --rho 0,0.2 --splits 3 --trials 6 -q
        flipfit sweep --backend reference --data tables/rule.csv --n 100 --threshold tuned --class-weights balanced --rho 0.1 --splits 2 --trials 4 --format csv -q
        flipfit sweep --backend reference --data tables/counts.csv --test tables/counts.csv --weight-column count --rho 0,0.1 --l2 0.01 --trials 4 -q
        flipfit sweep --backend reference --data tables/rare_level.csv --kernel rbf --intercept --scale minmax --noise boundary --rho 0.3 --splits 2 --trials 4 -q",
    );
}

#[test]
fn threshold() {
    check(
        "threshold",
        "flipfit threshold --backend reference --n 100 --d 10 --trials 20 -q
        flipfit threshold --backend reference --n 100 --d 10,60 --rho 0.01,0.2 --trials 20 --format csv --out run -q
        ls run",
    );
}

#[test]
fn verify() {
    check(
        "verify",
        "flipfit verify --backend reference --n 3 --d 2 --rho 0.1 --loss unhinged --l2 0.5 --class-weights 2,1 --trials 1
        flipfit verify --backend reference --data tables/rare_level.csv --label y --loss unhinged --kernel rbf --rho 0.1 --trials 1
        flipfit verify",
    );
}

#[test]
fn fit_and_predict() {
    check(
        "fit_and_predict",
        "flipfit fit tables/counts.csv --weight-column count --out model.json
        cat model.json
        flipfit predict model.json tables/counts.csv
        flipfit fit tables/rare_level.csv
        flipfit fit cases/complete_separation.csv --format json
        flipfit fit cases/constant_columns.csv --loss square --format csv
        flipfit fit sizes.csv --loss hinge --l2 0.1 --scale standard --threshold tuned
        flipfit fit sizes.csv --loss unhinged --estimator corrected --rho 0.2
        flipfit fit tables/rare_level.csv --loss tangent --l2 0.01 --starts 3 --no-intercept
        flipfit fit sizes.csv --kernel rbf --l2 0.5 --out kernel.json
        flipfit predict kernel.json sizes.csv --probability probing --backend reference --format csv
        flipfit predict model-format-1.json sizes.csv
        flipfit predict kernel-model-format-1.json sizes.csv --backend reference",
    );
}

#[test]
fn run_folders() {
    let sweep = "flipfit sweep --backend reference --n 50 --d 2 --rho 0,0.1 --loss logistic,square --keep fits";
    check(
        "run_folders",
        &format!(
            "{sweep} --trials 4 --out run -q
            ls run
            cat run/pairs.csv
            flipfit sweep --out run --trials 6
            flipfit sweep --out run --trials 2 -q
            flipfit sweep --out run --seed 1
            flipfit summary run
            flipfit plot run
            {sweep} --trials 6 --shard 0/2 --out first -q --format csv
            flipfit merge first --out whole
            {sweep} --trials 6 --shard 1/2 --out second -q --format csv
            flipfit merge first second --out whole
            flipfit summary run-format-1
            flipfit summary run-format-1-on-a-file
            flipfit summary run-format-2"
        ),
    );
}

#[test]
fn reproduce_and_devices() {
    check(
        "reproduce_and_devices",
        "flipfit reproduce
        flipfit reproduce counterexamples --backend reference --out papers
        ls papers
        flipfit devices",
    );
}

#[test]
fn errors() {
    check(
        "errors",
        "flipfit swep
        flipfit sweep --trails 3
        flipfit sweep --rho 0.7
        flipfit sweep --rho 0:1
        flipfit sweep --rho -0.1
        flipfit sweep --n 10,000
        flipfit sweep --n 0
        flipfit sweep --d 20000
        flipfit sweep --loss huber
        flipfit sweep --l2 -1
        flipfit sweep --tol abc
        flipfit sweep --signal x99
        flipfit sweep --signal 'x1 +'
        flipfit sweep --class-weights 1
        flipfit sweep --noise class
        flipfit sweep --noise boundary --estimator corrected
        flipfit sweep --boundary-width 2
        flipfit sweep --noisy-weight 2
        flipfit sweep --gamma 0.1
        flipfit sweep --source long-servedio --d 3
        flipfit sweep --source long-servedio --masses 0.5,0.5,0.5
        flipfit sweep --kernel rbf --loss hinge
        flipfit sweep --bandwidth 1
        flipfit sweep --threshold tuned
        flipfit sweep --label y
        flipfit sweep --test sizes.csv
        flipfit sweep --data sizes.csv --d 3
        flipfit sweep --data sizes.csv --test sizes.csv --test-fraction 0.5
        flipfit sweep --data sizes.csv --n 100
        flipfit sweep --data sizes.csv --label outcome
        flipfit sweep --data absent.csv
        flipfit sweep --data cases/nan_cell.csv
        flipfit sweep --keep fits
        flipfit sweep --shard 2/2
        flipfit sweep --export trial.csv
        flipfit sweep --memory 1KB
        flipfit sweep --threads 0
        flipfit sweep --backend gpu
        flipfit sweep --backend cpu --device 0
        flipfit sweep --profile
        flipfit threshold --loss hinge
        flipfit fit
        flipfit fit sizes.csv --rho 0.1
        flipfit fit sizes.csv --out sizes.csv
        flipfit fit cases/single_class.csv
        flipfit predict sizes.csv sizes.csv
        flipfit predict model-format-1.json tables/counts.csv
        flipfit predict model-format-1.json sizes.csv --probability probing
        flipfit reproduce figure9
        flipfit reproduce uci
        flipfit summary tables
        flipfit merge run-format-1 --out tables",
    );
}
