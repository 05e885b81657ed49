use std::process::ExitCode;

use clap::CommandFactory;
use thenar_core::Result;

use crate::{Cli, Context};

#[derive(clap::Args)]
#[command(after_help = "Load it when the shell starts:
  bash        source <(thenar completions bash)
  zsh         source <(thenar completions zsh)
  fish        thenar completions fish | source
  powershell  thenar completions powershell | Out-String | Invoke-Expression")]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "thenar", &mut script);
        let script = String::from_utf8_lossy(&script);
        context.out.show(&serde_json::json!({"script": script}), || script.trim_end().into())
    }
}
