package importer

import (
	"encoding/json"
	"slices"
	"strings"

	"snowiz/internal/answers"
)

const pullSecretFile = "file:~/pull-secret.json"

// splitDottedName moves all but the first label of the cluster's name into its domain, which changes no DNS name.
func (im *importer) splitDottedName() {
	name, rest, dotted := strings.Cut(strings.TrimSuffix(im.draft.Get("cluster.name"), "."), ".")
	if !dotted {
		return
	}
	from, domain := im.origins["cluster.name"], im.draft.Get("cluster.baseDomain")
	im.draft.Set("cluster.name", name)
	if domain == "" {
		im.note(Changed, from, "%scluster.name takes no dot, so begin cluster.baseDomain with the rest", describeOld(name+"."+rest))
		return
	}
	im.draft.Set("cluster.baseDomain", rest+"."+domain)
	im.note(Changed, from, "%scluster.name takes no dot, so the rest now begins cluster.baseDomain, and the cluster's DNS names stay the same", describeOld(name+"."+rest))
}

// pullSecret refers to the pull secret, unless the files show that the cluster is OKD and needs none.
func (im *importer) pullSecret() {
	places := im.pullSecrets
	if slices.ContainsFunc(places, func(f field) bool { return f.node != nil }) {
		places = slices.DeleteFunc(places, func(f field) bool { return f.node == nil })
	}
	for _, f := range places {
		okd := im.draft.Get("cluster.distribution") == string(answers.OKD)
		switch {
		case isPlaceholderSecret(f):
			im.used[f.node] = true
			im.set("cluster.distribution", string(answers.OKD), f)
			im.note(Changed, f, "is OKD's placeholder, so cluster.distribution is okd")
		case okd:
			im.drop(f, "is secret, and was not copied; OKD needs none, but cluster.pullSecret can refer to one")
		default:
			im.refer("cluster.pullSecret", pullSecretFile, f)
		}
	}
}

// isPlaceholderSecret reports whether a pull secret's only registry is "fake", as OKD's guides write it.
func isPlaceholderSecret(f field) bool {
	if auths := f.get("auths"); auths.isMapping() {
		return len(auths.node.Content) == 2 && auths.hasAny("fake")
	}
	var secret struct {
		Auths map[string]json.RawMessage `json:"auths"`
	}
	return json.Unmarshal([]byte(f.scalar()), &secret) == nil && len(secret.Auths) == 1 && secret.Auths["fake"] != nil
}
