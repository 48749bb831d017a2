package importer

import (
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/answers/yamldoc"
)

func (im *importer) installConfig(root field) {
	if root.node == nil {
		return
	}
	for _, pair := range [][2]string{
		{"metadata.name", "cluster.name"}, {"baseDomain", "cluster.baseDomain"}, {"sshKey", "cluster.sshKeys"}, {"proxy.noProxy", "proxy.noProxy"},
		{"capabilities.baselineCapabilitySet", "image.baselineCapability"}, {"capabilities.additionalEnabledCapabilities", "image.capabilities"},
	} {
		im.take(pair[1], root.get(pair[0]))
	}
	im.text(root.get("kind"))
	im.expect(root.get("apiVersion"), "v1")
	im.pullSecrets = append(im.pullSecrets, root.get("pullSecret"))
	im.pools(root)
	im.platform(root.get("platform"))
	im.networking(root.get("networking"))
	im.proxy("proxy.http", "env:NODE_HTTP_PROXY", root.get("proxy.httpProxy"))
	im.proxy("proxy.https", "env:NODE_HTTPS_PROXY", root.get("proxy.httpsProxy"))
	im.trustBundle(root.get("additionalTrustBundle"), root.get("additionalTrustBundlePolicy"))
	older := root.get("imageContentSources")
	if older.node != nil {
		im.note(Changed, older, "becomes image.mirrors, which snowiz writes as imageDigestSources")
	}
	im.mirrors(root.get("imageDigestSources"), older)
	im.drop(root.get("bootstrapInPlace"), diskChosen)
	if fips := root.get("fips"); fips.isFalse() {
		im.text(fips)
	}
}

// pools reads how many nodes of each role the cluster has.
func (im *importer) pools(root field) {
	replicas := func(pool field, name string) value {
		im.expect(pool.get("name"), name)
		im.expect(pool.get("architecture"), "amd64")
		im.expect(pool.get("hyperthreading"), "Enabled")
		return im.count(pool.get("replicas"))
	}
	im.prefer(&im.layout.controlPlanes, replicas(root.get("controlPlane"), "master"))
	var workers value
	for _, pool := range root.get("compute").each() {
		if more := replicas(pool, "worker"); more.text != "" {
			workers = value{strconv.Itoa(workers.number() + more.number()), more.from}
		}
	}
	im.prefer(&im.layout.workers, workers)
	im.drop(root.get("arbiter"), "snowiz makes no arbiter, but three full control planes")
}

// platform reads the shared addresses and the hosts, which several platforms spell alike.
func (im *importer) platform(platforms field) {
	for name, settings := range platforms.members() {
		im.layout.platform = value{name, field{settings.file, settings.path, yamldoc.Get(platforms.node, name)}}
		im.useInPart(platforms)
		im.useInPart(settings)
		im.prefer(&im.layout.api, im.sharedAddress(settings.get("apiVIPs"), settings.get("apiVIP")))
		im.prefer(&im.layout.ingress, im.sharedAddress(settings.get("ingressVIPs"), settings.get("ingressVIP")))
		im.listHosts(settings.get("hosts"))
	}
}

// networking also reads the older spellings, which the installer takes where the newer ones are absent.
func (im *importer) networking(f field) {
	either := func(newer, older string) field {
		if f.get(newer).isEmpty() {
			return f.get(older)
		}
		im.drop(f.get(older), newer+" replaces this older key")
		return f.get(newer)
	}
	im.expect(either("networkType", "type"), "OVNKubernetes")
	im.machineNetwork(either("machineNetwork", "machineCIDR"))
	im.podNetwork(either("clusterNetwork", "clusterNetworks"))
	im.serviceNetwork(either("serviceNetwork", "serviceCIDR"))
}

func (im *importer) trustBundle(bundle, policy field) {
	im.take("image.trustBundle", bundle)
	if im.text(policy) == "Always" || bundle.scalar() == "" {
		return
	}
	if policy.node == nil {
		policy = bundle
	}
	im.note(Changed, policy, "additionalTrustBundlePolicy was Proxyonly, the installer's default; snowiz always writes Always, so the whole cluster trusts these certificates")
}

func (im *importer) proxy(key, reference string, f field) {
	if strings.Contains(f.scalar(), "@") {
		im.refer(key, reference, f)
	} else {
		im.take(key, f)
	}
}

func (im *importer) mirrors(lists ...field) {
	all := yamldoc.Sequence()
	for _, list := range lists {
		for _, item := range list.items() {
			entry := yamldoc.Mapping()
			yamldoc.Put(entry, "source", yamldoc.String(im.text(item.get("source"))))
			yamldoc.Put(entry, "mirrors", yamldoc.String(im.texts(slices.Concat(item.get("mirrors").each(), item.get("target").each()))))
			all.Content = append(all.Content, entry)
		}
	}
	if len(all.Content) > 0 {
		im.set("image.mirrors", string(yamldoc.Dump(all)), lists[slices.IndexFunc(lists, func(f field) bool { return len(f.items()) > 0 })])
	}
}
