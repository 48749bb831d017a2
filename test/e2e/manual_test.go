package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"snowiz/internal/answers"
	"snowiz/internal/atomicfile"
	"snowiz/internal/cli"
	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

const root = "../.."

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(root + "/docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, root+"/README.md") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Clean(path)] = string(data)
	}
	return texts
}

// Each example runs unchanged. The test gives it only what a user would have
// of their own: secrets, and the fingerprints that they confirmed.
func TestExamplesInstallWithTheTokenOfTheREADME(t *testing.T) {
	t.Parallel()
	role := regexp.MustCompile(`pveum role add Snowiz --privs "([^"]+)"`).FindStringSubmatch(pages(t)[root+"/README.md"])
	acl := world.ACL{"/": strings.Fields(strings.ReplaceAll(role[1], `\`, ""))}
	for _, name := range []string{"openshift", "okd", "kubernetes-vm", "full", "trusted", "several-nodes"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Stage(func(w *world.World) {
				w.Proxmox.Token.Separated, w.Proxmox.Token.UserACL, w.Proxmox.Token.TokenACL = false, acl, nil
				if name == "trusted" {
					w.Network.Registrar = map[string]world.RecordKind{world.Domain: world.Cloudflare}
				}
			})
			labAnswers, _ := answers.ReadFile(r.AnswersPath())
			secret := func(name string) []byte {
				data, err := os.ReadFile(filepath.Join(r.Dir(), "secrets", name))
				r.Check(err)
				return data
			}
			r.Check(atomicfile.WriteTree(r.HomeDir(), map[string][]byte{"pull-secret.json": secret("pull-secret.json"), ".ssh/id_ed25519.pub": secret("id_ed25519.pub")}))
			for variable, file := range map[string]string{
				"PROXMOX_TOKEN_SECRET": "proxmox-token", "OPNSENSE_KEY": "opnsense-key", "OPNSENSE_SECRET": "opnsense-secret", "DME_KEY": "dme-key", "DME_SECRET": "dme-secret",
				"PIHOLE_PASSWORD": "pihole-password", "CLOUDFLARE_TOKEN": "cloudflare-token",
			} {
				r.Env = append(r.Env, variable+"="+string(secret(file)))
			}
			example, problems := answers.ReadFile(root + "/examples/" + name + ".yaml")
			r.Check(problems.Err())
			for _, key := range []string{"proxmox.fingerprint", "dns.local.fingerprint"} {
				example.Set(key, labAnswers.Get(key))
			}
			example.Set("backup.ssh", "") // the lab has no such host
			if example.Get("backup.dir") != "" {
				example.Set("backup.dir", labAnswers.Get("backup.dir"))
			}
			r.Check(os.WriteFile(r.AnswersPath(), example.Marshal(), 0o600))
			r.Install().Exits(0).Says("the token has all that it needs").Omits("Proxmox answered 403")
			r.Run("destroy", "--yes").Exits(0)
		})
	}
}

func TestTheManualNamesEveryCommandFlagStepCheckAndFault(t *testing.T) {
	t.Parallel()
	var manual string
	for _, text := range pages(t) {
		manual += text
	}
	var names []string
	var visit func(*cobra.Command)
	visit = func(c *cobra.Command) {
		names = append(names, "`"+c.CommandPath())
		c.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		c.PersistentFlags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		for _, sub := range c.Commands() {
			visit(sub)
		}
	}
	visit(cli.Commands(""))
	for _, fault := range lab.Faults() {
		names = append(names, "`"+fault.Name+"`")
	}
	for _, distribution := range []string{"openshift", "kubernetes"} {
		r := rig.New(t)
		r.Answer("cluster.distribution", distribution, "cluster.version", map[string]string{"openshift": "4.20"}[distribution], "registry.enabled", "true")
		for _, flag := range []string{"--only=?", "--skip-check=?"} {
			_, list, _ := strings.Cut(r.Install(flag).Exits(2).Says("choose from ").Stderr, "choose from ")
			for name := range strings.SplitSeq(strings.TrimSpace(list), ", ") {
				names = append(names, "`"+name+"`")
			}
		}
	}
	for _, name := range names {
		if !strings.Contains(manual, name) {
			t.Errorf("the manual does not name %s", name)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			heading := "#-" + link[2] + "\n"
			if _, err := os.Stat(target); err != nil || link[2] != "" && !strings.Contains(strings.ReplaceAll(strings.ToLower(all[target]), " ", "-"), heading) {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
}
