//! Files as people really save them. python/tests has those that pandas and NumPy write.

use std::io::Write;

use crate::support::{Run, flipfit, number, quoted};

const CLEAN: &str = "size,wet,colour,y\n1.5,true,red,0\n-2.25,false,blue,1\n0.5,true,red,1\n3.5,false,blue,0\n2,false,red,0\n3,true,blue,1\n";

fn on_file(bytes: impl AsRef<[u8]>, command: impl Fn(String) -> String) -> Run {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    flipfit(&command(quoted(file.path())))
}

fn fit(bytes: impl AsRef<[u8]>, options: &str) -> Run {
    on_file(bytes, |file| format!("fit {file} --l2 0.1 --format json {options}"))
}

fn edit_lines(edit: impl Fn(usize, &str) -> String) -> String {
    CLEAN.lines().enumerate().map(|(index, line)| edit(index, line) + "\n").collect()
}

#[test]
fn untidy_files_give_the_clean_result() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let variants: Vec<Vec<u8>> = vec![
        CLEAN.replace(',', ";").replace('.', ",").into(),
        CLEAN.replace(',', "\t").into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
        CLEAN.replace('\n', "\n\n,,,\n").into(),
        CLEAN.trim_end().into(),
        format!("Survey of 2024,,,\n\n{CLEAN}").into(),
        format!("Sizes, as measured\n{}", CLEAN.replace(',', ";")).into(),
        format!("My study, wave 1, March, by post\n{CLEAN}").into(),
        CLEAN.replace(",0\n", ",-\n").replace(",1\n", ",+\n").into(),
        CLEAN.replace(',', " , ").replace('\n', " \n").into(),
        CLEAN.replacen("true", "TRUE", 1).replacen("false", "False", 1).into(),
        CLEAN.replacen(",1\n", ",1.0\n", 1).replace('-', "−").into(),
        CLEAN.replace(",0\n", ",no\n").replacen(",1\n", ",Yes\n", 1).replace(",1\n", ",yes\n").into(),
        edit_lines(|_, line| format!("\"{}\",", line.replace(',', "\",\""))).into(),
        edit_lines(|index, line| format!("{},{line}", if index == 0 { String::new() } else { index.to_string() }))
            .into(),
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzip.finish().unwrap(),
    ];
    let clean = fit(CLEAN, "").json();
    assert_eq!(
        clean["coefficients"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["size", "wet", "colour=blue", "colour=red"]
    );
    for variant in variants {
        assert_eq!(
            fit(&variant, "").json()["coefficients"],
            clean["coefficients"],
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn what_cannot_be_read_is_named_by_line_and_column() {
    let cases: Vec<(String, &[&str])> = vec![
        (CLEAN.replace("0.5", ""), &["line 4", "column size", "missing"]),
        (CLEAN.replace("0.5", "NA").replace('\n', "\r\n\r\n"), &["line 7", "column size", "missing"]),
        (CLEAN.replace("0.5", "").replace('\n', "\n\n"), &["line 7", "column size"]),
        (CLEAN.replace("0.5", "O.5"), &["line 4", "column size", "'O.5'"]),
        (CLEAN.replace("1.5", "n.a."), &["line 2", "column size", "'n.a.'"]),
        (CLEAN.replace("0.5", "inf"), &["line 4", "column size", "inf"]),
        (
            edit_lines(|index, line| if index == 0 { line.into() } else { format!("${line}") }),
            &["line 2", "column size", "looks numeric"],
        ),
        (CLEAN.replace("true,red,1", "true,1"), &["line 4", "column y", "3 cells"]),
        (CLEAN.replace("red,1", "red,1,7"), &["line 4", "5 cells"]),
        (CLEAN.replace("red,1", "red,2"), &["line 4", "column y", "third class", "--positive"]),
        (CLEAN.replace("red,1", "red,"), &["line 4", "column y", "missing"]),
        (CLEAN.replace("red,1", ",1"), &["line 4", "column colour", "missing"]),
        (CLEAN.replace(",0\n", ",NA\n"), &["line 2", "column y", "missing"]),
        (CLEAN.replace("red,1", "Red,1"), &["line 4", "column colour", "another spelling"]),
        (CLEAN.replace("red,1", "\"red,1").replace("false,red", "false,red\""), &["line 4", "quote"]),
        (CLEAN.replace("wet", "colour=red"), &["two features", "colour=red"]),
        ("size,y\n1e-170,0\n3e-170,1\n2e-170,0\n".into(), &["size", "1e-100"]),
        (CLEAN.replace("wet", "size"), &["two columns", "size"]),
        (CLEAN.replace(",y", ",outcome"), &["--label", "outcome"]),
        ("size;y\n1.500;0\n2.250;1\n".into(), &["line 2", "--decimal"]),
        ("size;y\n1.5;0\n2,25;1\n".into(), &["line 2", "line 3", "--decimal"]),
        ("size,y\n".into(), &["no rows"]),
        (String::new(), &["no rows"]),
        ("1 1:2\n-1 99999999:1\n".into(), &["limits"]),
        (
            (0..30).fold("id,y\n".into(), |text: String, row| text + &format!("person{row},{}\n", row % 2)),
            &["column id", "--ignore"],
        ),
    ];
    for (text, words) in cases {
        let run = fit(&text, "");
        assert!(run.code == 2 && words.iter().all(|word| run.stderr.contains(word)), "{text}: {}", run.stderr);
    }
}

#[test]
fn options_settle_what_a_file_leaves_open() {
    let size = |text: &str, options| number(&fit(text, options).json()["coefficients"]["size"]);
    assert_eq!(size("size;y\n1.500;0\n2.250,5;1\n", "--decimal comma"), size("size,y\n1500,0\n2250.5,1\n", ""));
    assert_eq!(
        size(CLEAN, "--label colour --positive blue --ignore y,wet"),
        size("size,y\n1.5,0\n-2.25,1\n0.5,0\n3.5,1\n2,0\n3,1\n", "")
    );
    assert_eq!(fit(CLEAN, "--categorical size").json()["coefficients"].as_object().unwrap().len(), 9);
    assert_eq!(size(CLEAN, "--positive True"), size(CLEAN, ""));
    assert_eq!(number(&fit(format!("# {CLEAN}"), "").json()["coefficients"]["# size"]), size(CLEAN, ""));
    let codes = fit("code,y\n1.1,0\n1.10,1\n", "--categorical code").json();
    assert_eq!(codes["coefficients"].as_object().unwrap().len(), 2);
    // A weight of two is the row twice.
    let (weighted, repeated) = ("size,w,y\n1,2,0\n2,1,1\n3,1,0\n9,0,1\n", "size,y\n1,0\n1,0\n2,1\n3,0\n");
    approx::assert_abs_diff_eq!(size(weighted, "--weight-column w"), size(repeated, ""), epsilon = 1e-10);
}

#[test]
fn a_column_of_rates_is_what_gets_flipped() {
    let text = (0..400).fold("x,rate,y\n".into(), |text: String, row| {
        text + &format!("{},{},{}\n", row % 7, f64::from(row % 4) / 10.0, row % 3 / 2)
    });
    let rows = on_file(text, |file| {
        format!("sweep --data {file} --test {file} --rate-column rate --trials 300 --format json")
    })
    .rows();
    assert_eq!((&rows[0]["flip_rate"], &rows[1]["d"], &rows[1]["n"]), (&0.0.into(), &1.into(), &400.into()));
    approx::assert_abs_diff_eq!(number(&rows[1]["flip_rate"]), 0.15, epsilon = 0.005);
}
