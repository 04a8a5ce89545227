//! What each command does, from a typed request to a typed result. The command line and Python are fronts on these.
//!
//! This module serves those two, and may change with any version.

mod devices;
mod fit;
mod folders;
mod inputs;
mod predict;
mod remote;
mod replay;
mod reproduce;
mod results;
mod run;
mod spelling;
mod sweep;
mod unused;
mod verify;

pub use devices::{Devices, devices};
pub use fit::{FitOptions, FitReport, FitRequest};
pub use folders::{merge, plot, summary};
pub use inputs::Frames;
pub use predict::{PredictRequest, Prediction};
pub use remote::RemoteWorker;
pub use reproduce::{ReproduceRequest, Reproduced};
pub use results::Results;
pub use run::{Job, Run};
pub use spelling::{as_keywords, error_with_keywords};
pub use sweep::{SweepRequest, ThresholdRequest};
pub use verify::{CheckRow, Verified, VerifyRequest};

pub use crate::io::data::{Column, Frame, Texts};
pub use crate::io::plot::Figures;
pub use crate::io::to_json;
pub use crate::options::{Options, Value};
