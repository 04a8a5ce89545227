//! Choosing among several cards, and cards that run short or fail. They are mocks.

use flipfit::BackendChoice;

use crate::mock::{Cards, opened, submissions};
use crate::support::{flipfit, quoted};
use crate::{Test, tests};

pub const ALL: &[Test] = tests![
    a_lost_card_is_opened_again_without_a_panic,
    identical_cards_give_one_cards_summary,
    a_scheduler_chooses_the_cards,
    a_resumed_run_keeps_its_card_or_goes_on_without,
    a_card_that_is_nearly_full_is_shared,
    auto_goes_on_with_the_cpu_if_a_kernel_does_not_compile,
    a_slow_integrated_gpu_loses_its_trial,
    slow_fits_do_not_cost_submissions_of_their_own,
    a_damaged_pipeline_cache_is_replaced,
];

const SMALL: &str = "sweep --n 100 --d 3 --rho 0.1,0.2 --trials 600 --format json";

fn a_lost_card_is_opened_again_without_a_panic(_: BackendChoice) {
    let (cards, command) = (Cards::new(2), format!("{SMALL} --backend gpu --device 1"));
    let (sound, lost) = (cards.flipfit(&[], &command), cards.flipfit(&[("MOCK_LOST_AT_WAIT", "15")], &command));
    assert_eq!((opened(&sound), opened(&lost)), (vec![1], vec![1, 1]));
    assert_eq!(lost.json(), sound.json());
    assert!(lost.stderr.contains("has been opened again") && !lost.stderr.contains("panic"), "{}", lost.stderr);
}

fn identical_cards_give_one_cards_summary(_: BackendChoice) {
    let cards = Cards::new(3);
    let on_a_file =
        "sweep --data tests/fixtures/tables/rare_level.csv --rho 0,0.2 --splits 4 --trials 40 --format json";
    let with_a_kernel = "sweep --n 90 --d 3 --kernel rbf --test-size 71 --rho 0.1 --splits 2 --trials 4 --format json";
    for command in [SMALL, on_a_file, with_a_kernel] {
        let expected = cards.flipfit(&[], &format!("{command} --backend gpu")).json();
        for (device, used) in [("all", vec![0, 1, 2]), ("0,2", vec![0, 2])] {
            let run = cards.flipfit(&[], &format!("{command} --device {device}"));
            assert_eq!((run.json(), opened(&run)), (expected.clone(), used.clone()));
            assert!(used.iter().filter(|&&card| submissions(&run, card) > 0).count() > 1, "{}", run.stderr);
        }
    }
    let run = cards.flipfit(&[], "verify --n 50 --d 3 --rho 0.1 --trials 1 --device all");
    assert!(run.code == 0 && (0..3).all(|card| submissions(&run, card) > 5), "{}", run.stderr);
    assert_eq!(cards.flipfit(&[], &format!("{SMALL} --device 0,3")).code, 2);
}

fn a_scheduler_chooses_the_cards(_: BackendChoice) {
    // CUDA counts by bus id, and the mocks' are 90, 80 and 70.
    let cards = Cards::new(3);
    let run = |visible, command: &str| cards.flipfit(&[("CUDA_VISIBLE_DEVICES", visible)], command);
    let listing = run("0,2", "devices").stdout;
    let buses = Vec::from_iter(listing.split_whitespace().filter(|word| word.starts_with("0000:")));
    assert_eq!(buses, ["0000:70:00.0", "0000:90:00.0"]);
    assert_eq!(opened(&run("0,2", &format!("{SMALL} --backend gpu"))), [2]);
    assert_eq!(opened(&run("1", &format!("{SMALL} --device all"))), [1]);
    assert_eq!(opened(&cards.flipfit(&[], &format!("{SMALL} --device 0000:80:00.0"))), [1]);
    assert!(run("", &format!("{SMALL} --backend gpu")).stderr.contains("no GPU adapter"));
}

fn a_resumed_run_keeps_its_card_or_goes_on_without(_: BackendChoice) {
    let (cards, folder) = (Cards::new(2), tempfile::tempdir().unwrap());
    let sweep = |variables, more| cards.flipfit(variables, &format!("sweep --out {} {more}", quoted(folder.path())));
    assert_eq!(opened(&sweep(&[], "--n 50 --d 3 --rho 0.1 --trials 10 --device 1")), [1]);
    assert_eq!(opened(&sweep(&[], "--trials 20")), [1]);
    let run = sweep(&[("CUDA_VISIBLE_DEVICES", "")], "--trials 30 --format json");
    assert!(run.rows()[0]["trials"] == 30 && run.stderr.contains("no GPU adapter"), "{}", run.stderr);
}

fn a_card_that_is_nearly_full_is_shared(_: BackendChoice) {
    // A trial takes 3 MB, and all would take 480.
    let command =
        "sweep --n 4000 --d 180 --loss unhinged --l2 1 --rho 0.1 --trials 160 --backend gpu --threads 8 --format json";
    let cards = Cards::new(1);
    let expected = cards.flipfit(&[], command).json();
    for free in ["300", "60"] {
        assert_eq!(cards.flipfit(&[("MOCK_FREE_MB", free)], command).json(), expected);
    }
    let run = cards.flipfit(&[("MOCK_FREE_MB", "60")], "sweep --n 400000 --trials 1 --backend gpu");
    assert!(run.code == 2 && run.stderr.contains("can hold"), "{}", run.stderr);
}

fn auto_goes_on_with_the_cpu_if_a_kernel_does_not_compile(_: BackendChoice) {
    let (cards, folder) = (Cards::new(1), tempfile::tempdir().unwrap());
    let broken = |command: &str| cards.flipfit(&[("MOCK_PIPELINES", "2")], command);
    let (run, expected) = (broken(&format!("{SMALL} --device 0")), flipfit(&format!("{SMALL} --backend cpu")).json());
    assert_eq!(run.json(), expected);
    assert!(run.stderr.contains("did not compile") && run.stderr.contains("fits on cpu"), "{}", run.stderr);

    // A run that had to stop is resumed under `auto`.
    let out = format!("--out {}", quoted(folder.path()));
    let stopped = broken(&format!("{SMALL} --backend gpu {out}"));
    assert!(stopped.code == 1 && stopped.stderr.contains("did not compile"), "{}", stopped.stderr);
    assert_eq!(broken(&format!("sweep --format json {out}")).json(), expected);
    assert!(std::fs::read_to_string(folder.path().join("spec.json")).unwrap().contains("then cpu"));

    let fit = broken("fit tests/fixtures/tables/rare_level.csv --l2 0.1 --device 0");
    assert!(fit.code == 0 && fit.stderr.contains("The CPU goes on"), "{}", fit.stderr);
}

fn a_slow_integrated_gpu_loses_its_trial(_: BackendChoice) {
    // `--profile` ends the job once the CPU has been chosen.
    let command = "sweep --n 2000 --trials 1e9 --profile";
    let run = Cards::new(1).flipfit(&[("MOCK_INTEGRATED", "1")], command);
    assert!(submissions(&run, 0) > 0 && run.stderr.contains("give --backend gpu"), "{}", run.stderr);
}

fn slow_fits_do_not_cost_submissions_of_their_own(_: BackendChoice) {
    let (cards, folder) = (Cards::new(1), tempfile::tempdir().unwrap());
    let command = "sweep --n 60 --d 10 --rho 0.02 --trials 800 --backend gpu --format json";
    let refilled = cards.flipfit(&[], &format!("{command} --memory 500KB"));
    // Kept fits go a batch at a time.
    let batched = cards.flipfit(&[], &format!("{command} --memory 500KB --keep fits --out {}", quoted(folder.path())));
    assert!(refilled.json() == batched.json() && refilled.json() == cards.flipfit(&[], command).json());
    assert!(5 * submissions(&refilled, 0) < 4 * submissions(&batched, 0), "{}{}", refilled.stderr, batched.stderr);
}

fn a_damaged_pipeline_cache_is_replaced(_: BackendChoice) {
    let (cards, command) = (Cards::new(1), format!("{SMALL} --backend gpu"));
    let expected = cards.flipfit(&[], &command).json();
    let path = std::fs::read_dir(cards.cache()).unwrap().next().unwrap().unwrap().path();
    std::fs::write(&path, [7; 200]).unwrap();
    assert_eq!(cards.flipfit(&[], &command).json(), expected);
    assert_ne!(std::fs::read(&path).unwrap(), [7; 200]);
}
