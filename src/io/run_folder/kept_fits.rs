//! Kept fits as Parquet, one row for each.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::statistics::Metric;
use crate::study::design::{Cell, Shape};
use crate::study::sweep::{Keep, PartialResult};
use crate::study::{Design, ScoredFit};

struct Fit<'a> {
    shape: &'a Shape,
    trial: usize,
    cell: &'a Cell,
    scored: &'a ScoredFit,
}

enum Values<'a> {
    Whole(&'a dyn Fn(&Fit) -> usize),
    Text(&'a dyn Fn(&Fit) -> &'static str),
    /// NaN is written as null.
    Real(&'a dyn Fn(&Fit) -> f64),
    Metric(Metric),
    Weights,
}

pub fn to_parquet(design: &Design, parts: &[PartialResult], keep: Keep) -> Vec<u8> {
    let fits = parts.iter().flat_map(|PartialResult { range, fits, .. }| {
        let shape = design.shape_of(range.scenario);
        fits.chunks(shape.cells.len()).zip(range.trials.clone()).flat_map(move |(fits, number)| {
            shape.cells.iter().zip(fits).map(move |(cell, scored)| Fit {
                shape,
                trial: design.trial(range.scenario, number),
                cell,
                scored,
            })
        })
    });
    let split = |fit: &Fit| fit.trial % design.splits();
    let mut columns = vec![
        ("n", Values::Whole(&|fit| fit.shape.n)),
        ("d", Values::Whole(&|fit| fit.shape.d)),
        ("trial", Values::Whole(&|fit| fit.trial)),
        ("split", Values::Whole(&split)),
        ("rho", Values::Real(&|fit| fit.cell.rho)),
        ("rho_negative", Values::Real(&|fit| fit.cell.rho_negative.unwrap_or(f64::NAN))),
        ("loss", Values::Text(&|fit| fit.cell.loss.into())),
        ("estimator", Values::Text(&|fit| fit.cell.estimator.into())),
        ("l2", Values::Real(&|fit| fit.cell.l2)),
        ("status", Values::Text(&|fit| fit.scored.result.status.into())),
        ("rounds", Values::Whole(&|fit| fit.scored.result.rounds as usize)),
        ("objective", Values::Real(&|fit| fit.scored.result.objective)),
    ];
    columns.extend(Metric::KEPT.iter().map(|&metric| (metric.into(), Values::Metric(metric))));
    columns.extend((keep == Keep::Weights).then_some(("weights", Values::Weights)));
    write(&fits.collect::<Vec<_>>(), &columns).expect("the columns match their schema")
}

fn write(fits: &[Fit], columns: &[(&str, Values)]) -> Result<Vec<u8>> {
    let field = |(name, values): &(&str, Values)| match values {
        Values::Whole(_) => format!("required int64 {name};"),
        Values::Text(_) => format!("required binary {name} (STRING);"),
        Values::Real(_) | Values::Metric(_) => format!("optional double {name};"),
        Values::Weights => {
            format!("required group {name} (LIST) {{ repeated group list {{ required double element; }} }}")
        }
    };
    let schema = parse_message_type(&format!("message fits {{ {} }}", columns.iter().map(field).collect::<String>()))?;
    // Measured values hardly repeat, so a dictionary of them would only cost time.
    let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY).set_dictionary_enabled(false);
    for (name, _) in columns
        .iter()
        .filter(|(name, values)| !matches!(values, Values::Metric(_) | Values::Weights) && *name != "objective")
    {
        properties = properties.set_column_dictionary_enabled((*name).into(), true);
    }
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))?;
    let mut group = file.next_row_group()?;
    for (_, values) in columns {
        let mut column = group.next_column()?.expect("the schema has this column");
        let mut reals = |of: &dyn Fn(&Fit) -> f64| {
            let present: Vec<_> = fits.iter().map(|fit| i16::from(!of(fit).is_nan())).collect();
            column.typed::<DoubleType>().write_batch(
                &fits.iter().map(of).filter(|value| !value.is_nan()).collect::<Vec<_>>(),
                Some(&present),
                None,
            )
        };
        match values {
            Values::Real(of) => reals(of),
            Values::Metric(metric) => reals(&|fit| fit.scored.metrics[*metric]),
            Values::Whole(of) => column.typed::<Int64Type>().write_batch(
                &fits.iter().map(|fit| of(fit) as i64).collect::<Vec<_>>(),
                None,
                None,
            ),
            Values::Text(of) => {
                let texts: Vec<ByteArray> =
                    fits.iter().map(|fit| bytes::Bytes::from_static(of(fit).as_bytes()).into()).collect();
                column.typed::<ByteArrayType>().write_batch(&texts, None, None)
            }
            Values::Weights => {
                let lists = || fits.iter().map(|fit| fit.scored.weights.as_deref().expect("weights were asked for"));
                let continues: Vec<_> =
                    lists().flat_map(|weights| (0..weights.len()).map(|index| i16::from(index > 0))).collect();
                column.typed::<DoubleType>().write_batch(
                    &lists().collect::<Vec<_>>().concat(),
                    Some(&vec![1; continues.len()]),
                    Some(&continues),
                )
            }
        }?;
        column.close()?;
    }
    group.close()?;
    file.into_inner()
}
