//! The calling thread's name, as the system knows it and Rust does not.

const FILE: &str = "/proc/thread-self/comm";

pub fn set_system_name(name: &str) {
    std::fs::write(FILE, name).unwrap();
}

pub fn system_name() -> String {
    let name = std::fs::read_to_string(FILE).unwrap();
    name.trim_end_matches('\n').to_owned()
}
