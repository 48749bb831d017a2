package cli

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"snowiz/internal/answers"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func exportCommand(a *app) *cobra.Command {
	command := clusterCommand(a, "export", "Print a cluster's answers, fit for git", func(_ *cobra.Command, args []string) error {
		rb, err := a.openNamed(steps.CredentialKeys(), args)
		if err != nil {
			return err
		}
		draft, problems := answers.ReadFile(rb.State.Path(state.AnswersFile))
		if problems != nil {
			return problems
		}
		if version := rb.PinnedVersion(); version != "" {
			draft.Set("cluster.version", version)
		}
		exported, notes, err := exportAnswers(draft, rb.State.Dir, a.sources.Home)
		if err != nil {
			return err
		}
		for _, note := range notes {
			a.console.Note("%s", note)
		}
		if a.console.Mode == ui.ModeJSON && !a.console.YAML {
			if exported, err = yaml.YAMLToJSON(exported); err != nil {
				return err
			}
			exported = append(exported, '\n')
		}
		_, err = a.console.Write(exported)
		return err
	})
	command.Long = `Print a cluster's answers with its exact version, no secret, and no path into snowiz's state.
A secret that was typed becomes a variable. Standard error says where its value is.`
	command.Example = "  snowiz export sno > answers.yaml"
	return command
}

// exportAnswers returns saved answers that refer to nothing in their folder, and says what the user must supply in its place.
func exportAnswers(draft *answers.Draft, folder, home string) (exported []byte, notes []string, err error) {
	err = draft.Externalize(func(name string, _ secret.Value) (string, error) {
		saved := filepath.Join(folder, state.SecretsDir, name)
		if answers.IsDocumentName(name) {
			notes = append(notes, fmt.Sprintf("Copy %s beside the answers as %s.yaml. It may hold secrets.", saved, name))
			return "file:" + name + ".yaml", nil
		}
		notes = append(notes, fmt.Sprintf("Set %s to the content of %s.", variableFor(name), saved))
		return "env:" + variableFor(name), nil
	})
	_, files := draft.References(home)
	for _, path := range files {
		if rest, inside := strings.CutPrefix(path, folder+"/"); inside && !strings.HasSuffix(rest, ".yaml") {
			notes = append(notes, fmt.Sprintf("Copy %s beside the answers as %s, and keep it out of git if it is a secret.", path, rest))
		}
	}
	text := strings.ReplaceAll(string(draft.Marshal()), folder+"/", "")
	if len(home) > 1 {
		text = strings.ReplaceAll(text, "file:"+home+"/", "file:~/")
	}
	return []byte(text), notes, err
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// variableFor turns proxmox.tokenSecret into PROXMOX_TOKEN_SECRET.
func variableFor(key string) string {
	return strings.ToUpper(strings.ReplaceAll(wordStart.ReplaceAllString(key, "${1}_$2"), ".", "_"))
}
