//! `thenar --help`, with its commands grouped by job.

use clap::Command;
use clap::builder::styling::Style;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Get started", &["demo", "doctor", "open"]),
    ("Use a phone", &["run", "agent", "goal", "task", "artifact", "test"]),
    ("Connect an agent or a program", &["mcp", "serve", "token", "agent-skill"]),
    ("Decide what is allowed", &["approval", "policy", "secret", "budget", "audit"]),
    ("Get and write skills", &["skill", "market", "publisher"]),
    ("Manage phones", &["devices", "device", "emulator", "lab", "driver", "virtual", "apk"]),
    ("Set up and maintain", &["config", "model", "eval", "storage", "completions"]),
];

/// clap can list subcommands under only one heading, so the list is part of the template.
pub fn grouped(command: Command) -> Command {
    let heading = *command.get_styles().get_header();
    let name_style = Style::new().bold();
    let mut list = String::new();
    for (job, names) in GROUPS {
        list += &format!("{heading}{job}:{heading:#}\n");
        for listed in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = listed.get_about().unwrap_or_default();
            list += &format!("  {name_style}{:<13}{name_style:#}{about}\n", listed.get_name());
        }
        list += "\n";
    }
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n\
         {{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let command = crate::Cli::command();
        let shown = command.get_subcommands().filter(|one| !one.is_hide_set());
        let mut names: Vec<&str> = shown.map(Command::get_name).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        names.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(names, grouped);
    }
}
