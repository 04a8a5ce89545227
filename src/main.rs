fn main() -> std::process::ExitCode {
    // Mesa's layer that sorts adapters prints errors where there is no desktop, and flipfit sorts them itself.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    flipfit::cli::run(std::env::args_os()).into()
}
