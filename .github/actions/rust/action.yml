name: Install Rust
description: Makes the version that Cargo.toml names the default.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --no-self-update
        rustup default "$version"
