fn main() {
    // Cargo does not notice by itself when a file is added to an embedded folder.
    println!("cargo::rerun-if-changed=../../wit");
}
