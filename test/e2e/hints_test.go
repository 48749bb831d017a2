package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"snowiz/internal/cli"
	"snowiz/internal/state"
)

// proposedCommands returns each command between backquotes in a string of the product, with the parts that are filled in later as %s.
func proposedCommands(t *testing.T) (commands []string) {
	var text func(ast.Expr) string
	text = func(e ast.Expr) string {
		switch e := e.(type) {
		case *ast.BasicLit:
			unquoted, _ := strconv.Unquote(e.Value)
			return unquoted
		case *ast.BinaryExpr:
			return text(e.X) + text(e.Y)
		}
		return "%s"
	}
	proposed, indexed := regexp.MustCompile("`(snowiz [a-z-][^`]*)`"), regexp.MustCompile(`%\[\d\]`)
	err := filepath.WalkDir("../../internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		ast.Inspect(file, func(n ast.Node) bool {
			switch n.(type) {
			case *ast.BasicLit, *ast.BinaryExpr:
				for _, found := range proposed.FindAllStringSubmatch(text(n.(ast.Expr)), -1) { //nolint:forcetypeassert // both are expressions
					commands = append(commands, indexed.ReplaceAllString(found[1], "%"))
				}
			}
			return true
		})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(commands)
	return slices.Compact(commands)
}

// Every command that a message proposes is filled in as the message would, completed as
// the console does, and run beside a second cluster. It may be refused, but it must be understood.
func TestEveryProposedCommandRunsBesideASecondCluster(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Run("snapshot", "create", "clean", "--yes").Exits(0)
	second := filepath.Join(r.Home, "second.yaml")
	r.WriteAnswers(second, "cluster.name", "second", "node.address", "192.0.2.51/24", "proxmox.node", "pve2")
	r.Run("apply", second).Exits(0)
	saved := r.Cluster("sno").Path(state.AnswersFile)
	fill := strings.NewReplacer(
		"--to %s", "--to 4.21", "--node %s", "--node sno", "--skip %s", "--skip public-dns", "--skip-check %s", "--skip-check credentials",
		"create %s", "create other", "create SNAPSHOT", "create other", "revert %s", "revert clean", "delete %s", "delete clean",
		"apply %s", "apply "+saved, "validate %s", "validate "+saved, "--non-interactive %s", "--non-interactive "+saved, "FILE", saved,
		"restore %s", "restore "+backupDir(r)+" sno", "SOURCE", backupDir(r)+" sno", "%s", "sno",
	)
	commands := proposedCommands(t)
	if len(commands) < 30 {
		t.Fatalf("only these were found: %q", commands)
	}
	for _, proposed := range commands {
		if proposed == "snowiz import" { // it names the command for another tool's files, which only the user knows
			continue
		}
		args := strings.Fields(strings.Trim(cli.CompleteHint("`"+fill.Replace(proposed)+"`", "sno", saved), "`"))[1:]
		if args[0] == "stop" { // the commands after it need the cluster
			defer func() { r.Run(args...).Exits(0) }()
			continue
		}
		got := r.Run(args...)
		if asked := got.Code == 3 && strings.Contains(got.Stderr, "confirm with --yes"); got.Code != 0 && !asked && !strings.Contains(got.Stderr, "has no certificates") {
			t.Errorf("%s, run as %q, exits %d:\n%s", proposed, args, got.Code, got)
		}
	}
}
