//! Runs the example that the crate's documentation shows.

include!("../examples/decide.rs");

#[test]
fn the_documented_example_holds() {
    main().unwrap();
}
