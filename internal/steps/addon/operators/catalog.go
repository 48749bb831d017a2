package operators

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
)

//go:embed catalog.yaml
var catalogYAML addon.Template

// ownCatalogs returns the catalogs that come with the distributions, in the order in which they are searched.
func ownCatalogs() []string {
	return []string{"redhat-operators", "certified-operators", "redhat-marketplace", "community-operators"}
}

// catalogs reads each catalog once in a run, since that takes many megabytes.
type catalogs struct {
	mu       sync.Mutex
	packages map[string]map[string]kube.Package // by catalog and name
}

// read returns a catalog's packages, or why they must be waited for.
func (c *catalogs) read(ctx context.Context, client *kube.Client, source kube.CatalogSource) (map[string]kube.Package, error) {
	name := source.Metadata.Name
	if state := source.Status.ConnectionState.LastObservedState; state != "READY" {
		return nil, fmt.Errorf("the catalog %s is not ready%s", name, strings.TrimSuffix(": "+state, ": "))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.packages[name] != nil {
		return c.packages[name], nil
	}
	list, err := client.Packages(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		return nil, fmt.Errorf("the catalog %s lists no package yet", name)
	}
	if c.packages == nil {
		c.packages = map[string]map[string]kube.Package{}
	}
	c.packages[name] = map[string]kube.Package{}
	for _, p := range list {
		c.packages[name][p.Metadata.Name] = p
	}
	return c.packages[name], nil
}

// lookUp finds the package, and the wanted channel of it, in one catalog or else in the distribution's own.
func (o operator) lookUp(ctx context.Context, r *addon.Reconciler, catalog string) (p kube.Package, channel kube.Channel, err error) {
	if catalog == answers.OKDerators {
		if err := o.addOKDerators(ctx, r); err != nil {
			return p, channel, err
		}
	}
	err = r.Wait(ctx, "see why with `oc -n "+kube.Marketplace+" get pods`: the node must be able to pull the catalog's image", func(ctx context.Context) (err error) {
		p, err = o.search(ctx, r.Client, catalog)
		return err
	})
	if err != nil {
		return p, channel, err
	}
	var names []string
	for _, c := range p.Status.Channels {
		if names = append(names, c.Name); c.Name == o.Channel || o.Channel == "" && c.Name == p.Status.DefaultChannel {
			return p, c, nil
		}
	}
	return p, channel, engine.Failed("%s has no channel %q in %s", o.Name, o.Channel, p.Status.CatalogSource).
		WithHint("set its channel to one of: %s", strings.Join(names, ", "))
}

func (o operator) search(ctx context.Context, client *kube.Client, catalog string) (kube.Package, error) {
	list, err := kube.ListIfServed[kube.CatalogSource](ctx, client, kube.OLM("catalogsources"), kube.Marketplace)
	if err != nil {
		return kube.Package{}, err
	}
	sources := map[string]kube.CatalogSource{}
	for _, source := range list {
		sources[source.Metadata.Name] = source
	}
	wanted, all := ownCatalogs(), slices.Sorted(maps.Keys(sources))
	if catalog != "" {
		wanted = []string{catalog}
	}
	wanted = slices.DeleteFunc(wanted, func(name string) bool { return !slices.Contains(all, name) })
	if len(wanted) == 0 {
		what := "none of the distribution's own catalogs"
		if catalog != "" {
			what = fmt.Sprintf("no catalog %q", catalog)
		}
		return kube.Package{}, addon.GiveUp(engine.Failed("the cluster has %s", what).
			WithHint("give %s the catalog of a CatalogSource in %s; those are %q", o.Name, kube.Marketplace, all))
	}
	var names []string
	for _, name := range wanted {
		// A later catalog may have another package of this name, so one that is not ready is waited for.
		packages, err := o.catalogs.read(ctx, client, sources[name])
		if p, found := packages[o.Name]; found || err != nil {
			return p, err
		}
		names = slices.AppendSeq(names, maps.Keys(packages))
	}
	unknown := engine.Failed("there is no operator %q in %s", o.Name, strings.Join(wanted, ", "))
	for _, name := range all {
		// This only improves the hint, so a catalog that cannot be read is passed over.
		if packages, _ := o.catalogs.read(ctx, client, sources[name]); packages[o.Name].Metadata.Name != "" {
			return kube.Package{}, addon.GiveUp(unknown.WithHint("the catalog %s has it: write `%s`", name, answers.Operator{Name: o.Name, Catalog: name}))
		}
	}
	return kube.Package{}, addon.GiveUp(unknown.WithHint("%s", o.otherNames(names)))
}

func (o operator) otherNames(names []string) string {
	hint := "`oc get packagemanifests` lists them all"
	if near := answers.NearMatches(o.Name, names); len(near) > 0 {
		hint = "did you mean " + strings.Join(near, " or ") + "? " + hint
	}
	if o.cluster.Answers.Cluster.Distribution == answers.OKD && o.Catalog == "" {
		hint += fmt.Sprintf("; a third party's catalog has more for OKD: write `%s` to use it", answers.Operator{Name: o.Name, Catalog: answers.OKDerators})
	}
	return hint
}

// addOKDerators adds that catalog unless the cluster has it. Its tag must be the cluster's minor version.
func (o operator) addOKDerators(ctx context.Context, r *addon.Reconciler) error {
	existing, err := kube.Find[kube.CatalogSource](ctx, r.Client, kube.OLM("catalogsources"), kube.Marketplace, answers.OKDerators)
	if existing != nil || err != nil {
		return err
	}
	version, err := r.Client.ClusterVersion(ctx)
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version.Status.Desired.Version, "%d.%d", &major, &minor); err != nil {
		return fmt.Errorf("read the cluster's version %q: %w", version.Status.Desired.Version, err)
	}
	// The operator's facts come first, so that removing it also finds the catalog.
	if made, begun := o.made(); !begun {
		made.Package = o.Name
		if err := o.save(r, "add the catalog "+answers.OKDerators, &made); err != nil {
			return err
		}
	}
	return r.Create(ctx, catalogYAML.With(struct{ Name, Image string }{answers.OKDerators, fmt.Sprintf("quay.io/okderators/catalog-index:%d.%d", major, minor)}))
}
