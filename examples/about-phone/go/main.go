// The about-phone skill, with Go's own toolchain and no SDK. host.go has its part of the WIT.
package main

import (
	"encoding/json"
	"strings"
)

// label makes a target of a text, even if that looks like a ref or a term.
func label(text string) string {
	return `label="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

func about(fact string) (string, *failure) {
	row := label(fact)
	if failed := callSkill("settings.navigate", `{"path": "About phone"}`); failed != nil {
		return "", failed
	}
	if failed := scrollTo(row, 20); failed != nil {
		return "", failed
	}
	found, failed := find(row)
	if failed != nil {
		return "", failed
	}
	if len(found) == 0 || found[0].labels.length < 2 {
		return "", fail("TARGET_NOT_FOUND", "that row has no value")
	}
	return text(found[0].labels.items()[1]), nil
}

// run takes and gives JSON.
func run(name, input string) (string, *failure) {
	if name != "example.about_go" {
		// With these words, `thenar skill build` notices a skill that the code lacks.
		return "", fail("SKILL_FAILED", name+" is in skill.toml, but not in main.go")
	}
	var given struct{ Fact string }
	if err := json.Unmarshal([]byte(input), &given); err != nil {
		return "", fail("INVALID_ARGUMENT", err.Error())
	}
	value, failed := about(given.Fact)
	if failed != nil {
		return "", failed
	}
	output, _ := json.Marshal(map[string]string{"value": value})
	return string(output), nil
}

func main() {}
