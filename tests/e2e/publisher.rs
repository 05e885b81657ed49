//! What a publisher starts with: a package's source and a signing key.

use crate::program::{Program, shell};

/// A flow with one skill, named after the package.
pub fn source(name: &str, version: &str, more_capabilities: &str) -> String {
    format!(
        "[package]\nname = '{name}'\nversion = '{version}'\n[[skill]]\nname = '{}'\ndescription = 'Opens Settings'\n\
         apps = ['com.android.settings']\ncapabilities = ['observe', 'launch', {more_capabilities}]\n\
         steps = [{{ open = 'com.android.settings' }}]\n",
        name.replace('/', ".")
    )
}

pub fn key<'a>(program: &Program, name: &'a str) -> &'a str {
    shell(program, &format!("ssh-keygen -q -t ed25519 -N '' -f {name}"));
    name
}
