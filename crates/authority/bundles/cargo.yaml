programs: [cargo, rustc, cc]
settings: cargo
grants:
  - read: [file:./target/**, file:./Cargo.toml, file:./Cargo.lock]
  - write: [file:./target/**, file:./Cargo.lock]
  - delete: file:./target/**
environment:
  CARGO_HOME: "{cache}"
  RUSTUP_AUTO_INSTALL: "0"
