package cluster

import "strings"

const (
	namespaces = "namespaces"
	crds       = "customresourcedefinitions.apiextensions.k8s.io"
	budgets    = "poddisruptionbudgets.policy"
	csrs       = "certificatesigningrequests.certificates.k8s.io"
)

type kind struct {
	name       string
	namespaced bool
	version    string
}

// builtInKinds holds the resources that the API serves without a CustomResourceDefinition.
var builtInKinds = map[string]kind{
	namespaces:               {"Namespace", false, "v1"},
	nodes:                    {"Node", false, "v1"},
	"persistentvolumes":      {"PersistentVolume", false, "v1"},
	"persistentvolumeclaims": {"PersistentVolumeClaim", true, "v1"},
	"configmaps":             {"ConfigMap", true, "v1"},
	"secrets":                {"Secret", true, "v1"},
	"services":               {"Service", true, "v1"},
	"serviceaccounts":        {"ServiceAccount", true, "v1"},
	"pods":                   {"Pod", true, "v1"},
	"deployments.apps":       {"Deployment", true, "v1"},
	"daemonsets.apps":        {"DaemonSet", true, "v1"},
	"statefulsets.apps":      {"StatefulSet", true, "v1"},
	budgets:                  {"PodDisruptionBudget", true, "v1"},
	"jobs.batch":             {"Job", true, "v1"},

	csrs:                                 {"CertificateSigningRequest", false, "v1"},
	"apiservices.apiregistration.k8s.io": {"APIService", false, "v1"},
	"endpointslices.discovery.k8s.io":    {"EndpointSlice", true, "v1"},
	"storageclasses.storage.k8s.io":      {"StorageClass", false, "v1"},

	crds:                                {"CustomResourceDefinition", false, "v1"},
	"cronjobs.batch":                    {"CronJob", true, "v1"},
	"ingresses.networking.k8s.io":       {"Ingress", true, "v1"},
	"networkpolicies.networking.k8s.io": {"NetworkPolicy", true, "v1"},

	"roles.rbac.authorization.k8s.io":               {"Role", true, "v1"},
	"clusterroles.rbac.authorization.k8s.io":        {"ClusterRole", false, "v1"},
	"rolebindings.rbac.authorization.k8s.io":        {"RoleBinding", true, "v1"},
	"clusterrolebindings.rbac.authorization.k8s.io": {"ClusterRoleBinding", false, "v1"},

	"clusterversions.config.openshift.io":         {"ClusterVersion", false, "v1"},
	"clusteroperators.config.openshift.io":        {"ClusterOperator", false, "v1"},
	"images.config.openshift.io":                  {"Image", false, "v1"},
	"proxies.config.openshift.io":                 {"Proxy", false, "v1"},
	"configs.imageregistry.operator.openshift.io": {"Config", false, "v1"},
	"routes.route.openshift.io":                   {"Route", true, "v1"},
	ingressControllers:                            {"IngressController", true, "v1"},
	apiServers:                                    {"APIServer", false, "v1"},
	pools:                                         {"MachineConfigPool", false, "v1"},
	oauths:                                        {"OAuth", false, "v1"},
	users:                                         {"User", false, "v1"},
	identities:                                    {"Identity", false, "v1"},
	groups:                                        {"Group", false, "v1"},
	accessTokens:                                  {"OAuthAccessToken", false, "v1"},

	operatorGroups:   {"OperatorGroup", true, "v1"},
	packageManifests: {"PackageManifest", true, "v1"},
	catalogSources:   {"CatalogSource", true, "v1alpha1"},
	subscriptions:    {"Subscription", true, "v1alpha1"},
	installPlans:     {"InstallPlan", true, "v1alpha1"},
	csvs:             {"ClusterServiceVersion", true, "v1alpha1"},
}

// kind returns what a resource holds, or zero if the API does not serve it. A definition has one version here.
func (o *Objects) kind(resource string) kind {
	definition := o.Get(Ref{Resource: crds, Name: resource})
	if versions := objectsAt(definition, "spec", "versions"); len(versions) > 0 {
		return kind{Text(definition, "spec", "names", "kind"), Text(definition, "spec", "scope") == "Namespaced", Text(versions[0], "name")}
	}
	return builtInKinds[resource]
}

func (o *Objects) apiVersion(resource string) string {
	if _, group, grouped := strings.Cut(resource, "."); grouped {
		return group + "/" + o.kind(resource).version
	}
	return "v1"
}

// parsePath reads the path of an object or collection, and of its subresource.
func (o *Objects) parsePath(path string) (ref Ref, subresource string, ok bool) {
	parts, group, version := strings.Split(strings.Trim(path, "/"), "/"), "", "v1"
	switch {
	case len(parts) > 2 && parts[0] == "api" && parts[1] == "v1":
		parts = parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		group, version, parts = "."+parts[1], parts[2], parts[3:]
	default:
		return Ref{}, "", false
	}
	if len(parts) > 2 && parts[0] == namespaces {
		ref.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	ref.Resource, ref.Name, subresource = parts[0]+group, parts[1], parts[2]
	k := o.kind(ref.Resource)
	known := version == k.version
	placed := k.namespaced == (ref.Namespace != "") || k.namespaced && ref.Name == ""
	return ref, subresource, known && placed && (subresource == "" || subresource == "status" || subresource == "approval" && ref.Resource == csrs)
}
